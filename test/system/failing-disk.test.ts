import { expect, test } from "bun:test";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineMaster, brineMinion, killHard, startBelow } from "../support/brine-hosts.ts";
import { printedJson, run, succeeded } from "../support/command.ts";
import { call, publish, storedReturns, untilStored, untilWarned } from "../support/control.ts";
import type { Host } from "../support/host.ts";
import { untilLogged } from "../support/logged.ts";
import { Probe } from "../support/probe.ts";
import { RunningCommand } from "../support/running-command.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

/** A log still fits, and the store is already larger. */
const ROOM_FOR_THE_LOG = 16_384;
const FAILING = "the store is failing";

const noPrlimit = Bun.which("prlimit") === null && !process.env.CI;
if (noPrlimit) console.warn("Skipping the failing disk: it needs prlimit, from util-linux");

/** Every write past this offset in any file fails. Only the soft limit is set, so that it can be lifted. */
async function limitFiles(host: Host, bytes: number | "unlimited"): Promise<void> {
  succeeded(await run(["prlimit", "--pid", String(host.pid), `--fsize=${bytes}:`]));
}

describeDaemons("a disk that takes no more", () => {
  for (const [what, bytes] of [
    ["store", ROOM_FOR_THE_LOG],
    ["store and log", 0],
  ] as const) {
    test.skipIf(noPrlimit)(`under a master's ${what} stops acknowledgements, until it has room again`, async () => {
      const master = await brineMaster({ timeout: 60 }).start();
      await startBelow(master, brineMinion("brine", master));
      using swarm = await Swarm.start({ port: master.retPort, minions: 1, replySeconds: [1, 1], tries: 300 });
      const probe = new Probe();
      const brineJid = await publish(master, "brine", "cmd.run", [probe.heldCommand]);
      const stockJid = await publish(master, swarm.ids, "swarm.hold");
      await probe.untilStarted();
      await until("the job to arrive", () => swarm.ledger.deliveries(stockJid).size);

      await limitFiles(master, bytes);
      probe.release();
      swarm.release();
      const { resends } = swarm.ledger.counts;
      using exec = RunningCommand.on(master, "exec", ["--out=json", "brine", "test.ping"]);
      await exec.untilPrinted(FAILING);
      await until("the minion to try again", () => swarm.ledger.counts.resends > resends);
      await untilWarned(master, FAILING);
      if (bytes > 0) await untilLogged(master, FAILING);
      expect(swarm.ledger.acknowledged(stockJid)).toEqual([]);
      expect(await storedReturns(master, brineJid)).toEqual({});

      await limitFiles(master, "unlimited");
      await untilLogged(master, "the store can be written again");
      expect(printedJson(await exec.outcome)).toEqual({ brine: true });
      await until("the acknowledgement", () => swarm.ledger.acknowledged(stockJid).length);
      await killHard(master);
      await master.start();
      expect(Object.keys((await storedReturns(master, stockJid)) ?? {})).toEqual(["swarm-0"]);
      expect(await untilStored(master, brineJid, ["brine"])).toEqual({ brine: "done" });
    });
  }

  test.skipIf(noPrlimit)("under a minion starts no job, and loses no result", async () => {
    const master = await brineMaster().start();
    const minion = brineMinion("minion", master);
    await startBelow(master, minion);
    await call(master, ["minion"], "test.ping");
    const [running, next] = [new Probe(), new Probe()];
    const jids = [await publish(master, "minion", "cmd.run", [running.heldCommand])];
    await running.untilStarted();

    await limitFiles(minion, ROOM_FOR_THE_LOG);
    jids.push(await publish(master, "minion", "cmd.run", [next.command]));
    await untilLogged(minion, "storing what a Brine peer sent failed");
    running.release();
    await untilLogged(minion, "could not store a job's result");
    expect(next.runs).toEqual([]);

    await limitFiles(minion, "unlimited");
    for (const jid of jids) expect(await untilStored(master, jid, ["minion"])).toEqual({ minion: "done" });
    expect(next.runs).toHaveLength(1);
  });
});
