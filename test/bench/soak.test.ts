import { describe, expect, test } from "bun:test";
import { Caller } from "../../bench/caller.ts";
import { startSwarm, startTop } from "../../bench/hosts.ts";
import { soak } from "../../bench/scenarios/soak.ts";
import { Accountant } from "../../bench/soak/accountant.ts";
import { trendOf } from "../../bench/soak/trend.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

describe("a trend", () => {
  const sampled = (value: (time: number) => number) =>
    trendOf(Array.from({ length: 241 }, (_, time) => [time, value(time)]));
  const collector = (time: number): number => 100 + 5 * (time % 7);

  test("is flat through a collector's swings and late spikes", () => {
    expect(Math.abs(sampled((time) => collector(time) + (time > 235 ? 500 : 0)).growth)).toBeLessThan(1);
  });

  test("shows a leak that is smaller than those swings", () => {
    expect(sampled((time) => collector(time) + time / 24).growth).toBeCloseTo(10, 0);
  });
});

describeDaemons("the soak scenario", () => {
  test("accounts for every return and event", async () => {
    const { checks } = await soak.run({ seconds: 5, keepSeconds: 60, minions: 12, relays: 1, transport: "zeromq" });
    expect(Object.keys(checks).filter((claim) => !checks[claim])).toEqual([]);
  });

  test("misses a return that is not in the store, and forgets old jobs", async () => {
    const top = await startTop("brine", "zeromq");
    using swarm = await startSwarm(top, { minions: 2 });
    using caller = await Caller.connect(top);
    await caller.warmUp("swarm-*", 2);
    await until("the replies", () => swarm.unanswered === 0);
    const { ledger } = swarm;
    const job = ledger.job(ledger.jids[0] ?? "");
    if (job) ledger.noteAcknowledged({ ...job, jid: "1".repeat(20) }, 0);

    const accountant = new Accountant(top, caller.bus, [ledger], 0);
    await accountant.check();
    expect(accountant.acknowledged - accountant.found).toBe(1);
    expect(ledger.jids.length).toBe(1);
  });
});
