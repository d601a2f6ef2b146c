import { beforeAll, expect, test } from "bun:test";
import { printedJson } from "../support/command.ts";
import { byId, returnsInCache } from "../support/jobs.ts";
import { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { RELEASES, TRANSPORTS } from "../support/releases.ts";
import { describeWithSalt } from "../support/suite.ts";
import { startAll } from "./fleet.ts";

const MINION_COUNT = 12;

for (const transport of TRANSPORTS) {
  await describeWithSalt(`the stock salt command on a Brine master, over ${transport}`, RELEASES, () => {
    let master: MasterHost;
    let minions: MinionHost[];

    beforeAll(async () => {
      master = await new MasterHost({ software: "brine", transport }).start();
      minions = Array.from(
        { length: MINION_COUNT },
        (_, index) => new MinionHost({ id: `m${index}`, software: "brine", master }),
      );
      await startAll(minions);
    });

    for (const release of RELEASES) {
      const salt = (...args: string[]) => master.stock(release, "salt", ["--out=json", ...args]);

      // The 3007 command reads 4,096 bytes at a time and can leave the rest unread until more arrive. It would then wait
      // out its timeout and ask the minions whether they are still running the job.
      test(`${release} prints a burst of returns without a warning or a wait`, async () => {
        using bus = await master.events();
        const text = "x".repeat(3_000);
        const outcome = await salt("-t", "20", "*", "test.echo", text);
        expect(printedJson(outcome)).toEqual(byId(minions, () => text));
        expect(outcome).toMatchObject({ code: 0, stderr: "" });
        expect(bus.tagged(/^salt\/job\/\w+\/new$/).map((event) => event.data.fun)).toEqual(["test.echo"]);
      });

      test(`${release} fails when the job fails, and the job is stored`, async () => {
        using bus = await master.events();
        const outcome = await salt("m0", "cmd.run", "echo broken; exit 3");
        expect(printedJson(outcome)).toEqual({ m0: "broken" });
        expect(outcome.code).toBe(1);
        const { data } = await bus.waitFor(/^salt\/job\/\w+\/new$/);
        expect(await returnsInCache(master, `${data.jid}`, minions.slice(0, 1))).toEqual({ m0: "broken" });
      });

      test(`${release} says when no minion matches`, async () => {
        const outcome = await salt("nobody", "test.ping");
        expect(outcome.stdout).toContain("No minions matched");
        expect(outcome.code).toBe(2);
      });
    }
  });
}
