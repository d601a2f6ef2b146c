import { beforeAll, expect, test } from "bun:test";
import { printedJson } from "../support/command.ts";
import { byId, untilAnswering } from "../support/jobs.ts";
import { MasterHost } from "../support/master-host.ts";
import type { MinionHost } from "../support/minion-host.ts";
import { RELEASES, TRANSPORTS } from "../support/releases.ts";
import { describeWithSalt } from "../support/suite.ts";
import { startAll, stockMinions } from "./fleet.ts";

for (const transport of TRANSPORTS) {
  await describeWithSalt(`stock minions across a Brine master's restart, over ${transport}`, RELEASES, () => {
    let master: MasterHost;
    let minions: MinionHost[];

    beforeAll(async () => {
      master = await new MasterHost({ software: "brine", transport }).start();
      // A minion that has just made its key reconnects differently from one that found it on disk.
      minions = [...stockMinions(master, "old"), ...stockMinions(master, "new", { firstRun: true })];
      await startAll(minions);
      // A minion remembers the last publish's serial, and drops later ones that are not above it.
      await untilAnswering(master, minions);
    });

    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      test(`they get jobs again after ${signal}`, async () => {
        master.kill(signal);
        await master.daemon.exited;
        await master.start();
        await untilAnswering(master, minions);
        const outcome = await master.exec(["--out=json", "*", "test.echo", signal]);
        expect(printedJson(outcome)).toEqual(byId(minions, () => signal));
      });
    }
  });
}
