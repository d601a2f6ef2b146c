import { beforeAll, describe, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { printedJson, succeeded } from "../support/command.ts";
import type { EventReader } from "../support/event-reader.ts";
import { byId, returnsOnBus, startJob } from "../support/jobs.ts";
import { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { RELEASES, TRANSPORTS } from "../support/releases.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { startAll, stockMinions } from "./fleet.ts";

await describeWithSalt("stock salt-key on a running Brine master", RELEASES, () => {
  let master: MasterHost;
  let bystanders: MinionHost[];
  let bus: EventReader;

  beforeAll(async () => {
    master = new MasterHost({ software: "brine", settings: { auto_accept: false } });
    bystanders = TRANSPORTS.flatMap((transport) => stockMinions(master, transport, { transport }));
    master.preAccept(...bystanders);
    await master.start();
    await startAll(bystanders);
    bus = await master.events();
  });

  for (const release of RELEASES) {
    describe(release, () => {
      const id = `new-${release.slice(0, 4)}`;
      let newcomer: MinionHost;

      const saltKey = async (...args: string[]) => succeeded(await master.stock(release, "salt-key", args));
      const untilPending = () => until(`${id} to be pending`, () => master.keysIn("minions_pre").includes(id));

      // salt-key leaves this file to ask for a new shared key, and the master removes it.
      const untilKeyRotated = () => until("a new shared key", () => !existsSync(join(master.cacheDir, ".dfn")));

      test("lists a new minion as pending", async () => {
        newcomer = await new MinionHost({ id, software: release, master, firstRun: true }).launch();
        await untilPending();
        expect(printedJson(await saltKey("-L", "--out=json"))).toMatchObject({
          minions: bystanders.map((minion) => minion.id).sort(),
          minions_pre: [id],
        });
      });

      test("an accepted minion signs in and answers", async () => {
        await saltKey("-y", "-a", id);
        await bus.waitFor(`salt/minion/${id}/start`);
        expect(printedJson(await master.exec(["--out=json", id, "test.ping"]))).toEqual({ [id]: true });
      });

      test("after a delete the next job runs on the others, and not on the deleted minion", async () => {
        await saltKey("-y", "-d", id);
        await untilKeyRotated();
        const jid = await startJob(master, ["*", "cmd.run", "echo still here"]);
        expect(await returnsOnBus(bus, jid, bystanders)).toMatchObject(
          byId(bystanders, () => ({ return: "still here" })),
        );
        await untilPending();
        expect(bus.tagged(`salt/job/${jid}/ret/${id}`)).toBeEmpty();
      });

      test("a rejected minion is turned away", async () => {
        await saltKey("-y", "-r", id);
        const refusal = await until(`${id} to be refused`, () =>
          bus.tagged("salt/auth").find(({ data }) => data.id === id && data.result === false),
        );
        expect(refusal.data.act).toBe("reject");
        expect(master.keysIn("minions_rejected")).toContain(id);
        expect(master.keysIn("minions_pre")).toBeEmpty();
        await newcomer.stop(0);
        await untilKeyRotated();
      });
    });
  }
});
