import { afterAll, beforeAll, expect, test } from "bun:test";
import { CuttableLink } from "../../bench/proxy.ts";
import { addressOf, brineMinion, brineRelay, brineTop, killHard, startBelow } from "../support/brine-hosts.ts";
import { call, publish, storedReturns, untilStored } from "../support/control.ts";
import { startJob } from "../support/jobs.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

/** Call once a job is published: its deadline is then at most this far away. */
async function outlast(seconds: number): Promise<void> {
  const deadline = performance.now() + seconds * 1000;
  await until("the job's deadline to pass", () => performance.now() > deadline);
}

describeDaemons("a job's deadline", () => {
  const top = brineTop({ gather_job_timeout: 1 });
  const link = new CuttableLink(top);
  const relay = brineRelay("relay", top, { syndic_master: addressOf(link) });
  const minion = brineMinion("minion", relay);

  beforeAll(async () => {
    await startBelow(await top.start(), relay);
    await startBelow(relay, minion);
  });
  afterAll(() => link.cut());

  for (const away of [minion, relay]) {
    test(`a ${away.id} that was away gets a job with --ttl, and not one whose caller has given up`, async () => {
      const [expired, kept] = [new Probe(), new Probe()];
      await away.stop();
      const outcome = await top.exec(["-t", "2", "minion", "cmd.run", expired.command]);
      expect(outcome.code).toBe(1);
      expect(outcome.stdout).toContain(away === relay ? "is unreachable" : "Not connected");
      const jid = await startJob(top, ["-t", "1", "--ttl", "300", "minion", "cmd.run", kept.command]);
      await outlast(2);

      await away.start();
      expect(await untilStored(top, jid, ["minion"])).toEqual({ minion: "done" });
      await call(top, ["minion"], "cmd.run", ["true"]);
      expect([expired.runs.length, kept.runs.length]).toEqual([0, 1]);
    });
  }

  test("a job with --ttl outlasts a kill of the top that holds it", async () => {
    link.cut();
    const jid = await startJob(top, ["--ttl", "300", "minion", "test.echo", "kept"]);
    await killHard(top);
    await top.start();
    link.heal();
    expect(await untilStored(top, jid, ["minion"])).toEqual({ minion: "kept" });
  });

  test("time spent waiting for a frozen top counts", async () => {
    const probe = new Probe();
    top.kill("SIGSTOP");
    const published = publish(top, "minion", "cmd.run", [probe.command], 1);
    await outlast(1);
    top.kill("SIGCONT");
    await published;
    await call(top, ["minion"], "cmd.run", ["true"]);
    expect(probe.runs).toEqual([]);
  });

  const delays = {
    "in the network": { hold: () => link.freeze(), release: () => link.heal() },
    "in a frozen minion's socket": { hold: () => minion.kill("SIGSTOP"), release: () => minion.kill("SIGCONT") },
  };
  for (const [place, { hold, release }] of Object.entries(delays)) {
    test(`time spent ${place} counts`, async () => {
      await call(top, ["minion"], "test.ping");
      const probe = new Probe();
      hold();
      const jid = await publish(top, "minion", "cmd.run", [probe.command], 1);
      await outlast(1);
      release();

      await call(top, ["minion"], "cmd.run", ["true"]);
      expect(await storedReturns(top, jid)).toEqual({});
      expect(probe.runs).toEqual([]);
    });
  }
});
