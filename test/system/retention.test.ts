import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brineMaster, brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { followedReturns, publish, storedReturns, untilStored } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import type { MasterHost } from "../support/master-host.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

/** A job is kept at least as long as it may be delivered. */
const DELIVERY_SECONDS = 5;

function storeHolds({ cacheDir }: MasterHost, text: string): boolean {
  const folder = join(cacheDir, "brine");
  return readdirSync(folder).some((name) => readFileSync(join(folder, name)).includes(text));
}

const untilPruned = (master: MasterHost, jid: string) =>
  until(`job ${jid} to be pruned`, async () => !(await storedReturns(master, jid)));

describeDaemons("what a store keeps", () => {
  for (const job_cache of [true, false]) {
    test.concurrent(`with job_cache: ${job_cache}, a result is ${job_cache ? "kept" : "printed, then erased"}`, async () => {
      const master = await brineMaster({ job_cache, gather_job_timeout: 60 }).start();
      await startBelow(master, brineMinion("minion", master));
      using bus = await watchBus(master);
      const outcome = await master.exec(["--out=json", "minion", "cmd.run", "echo hunter$((1 + 1))"]);
      expect(printedJson(outcome)).toEqual({ minion: "hunter2" });
      const jid = String((await bus.waitFor(/\/new$/)).data.jid);
      const lookedUp = printedJson(await master.runner(["jobs.lookup_jid", jid, "--out=json"]));
      expect(lookedUp).toEqual(job_cache ? { minion: "hunter2" } : {});

      if (!job_cache) await until("the result to be erased", async () => (await followedReturns(master, jid)) === 0);
      await master.stop();
      expect(storeHolds(master, "hunter2")).toBe(job_cache);
    });
  }

  test.concurrent("keep_jobs_seconds prunes a job, but not while a top is owed its return", async () => {
    const top = await brineTop().start();
    const relay = brineRelay("relay", top, { keep_jobs_seconds: 1, order_masters: true });
    await startBelow(top, relay);
    await startBelow(relay, brineMinion("minion", relay));
    await top.stop();
    const owed = await publish(relay, "minion", "test.echo", ["owed"], DELIVERY_SECONDS);
    await untilStored(relay, owed, ["minion"]);

    // This one is younger and nobody answers it, so nothing but a debt can keep the other longer.
    await untilPruned(relay, await publish(relay, "nobody", "test.ping", [], DELIVERY_SECONDS));
    await top.start();
    expect(await untilStored(top, owed, ["minion"])).toEqual({ minion: "owed" });
    await untilPruned(relay, owed);
    expect(await storedReturns(top, owed)).toBeDefined();
  });
});
