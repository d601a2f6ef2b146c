// What the main table's figures rest on. No speed is looked at.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { memoryOf, withPeakMemory } from "../../bench/compare/memory.ts";
import { findNats } from "../../bench/compare/nats.ts";
import type { Row } from "../../bench/compare/rows.ts";
import { compare } from "../../bench/scenarios/compare.ts";
import { highstate, STATE_RESULT_BYTES } from "../../bench/swarm/highstate.ts";
import { addTally, newTally, noteReply, replyMs } from "../../bench/swarm/tally.ts";
import { cpuMs } from "../../bench/usage.ts";
import { unpack } from "../../src/wire/msgpack.ts";
import { Daemon } from "../support/daemon.ts";
import { scratchFolder } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

/** A host that runs a Python script, and then says "done" and waits. */
async function hostAfter(script: string) {
  const argv = [
    "python3",
    "-c",
    `import os, signal, threading, time\n${script}\nprint("done", flush=True)\nsignal.pause()`,
  ];
  const daemon = new Daemon("script", argv, join(scratchFolder(), "log"));
  await until("the script", () => daemon.log().includes("done"));
  return { daemons: [daemon] };
}

describeDaemons("the main table", () => {
  test("every measure runs at a tiny size", async () => {
    const { figures, checks } = await compare.run({
      ...{ minions: 5, repeats: 1, sampleCpuMs: 1, sides: "brine", stockSettings: {}, transport: "zeromq" },
      measures: ["latency", "ping", "memory", "nats", "event", "sign-in", "state"],
    });
    expect(checks).toEqual({ "Brine announced no return twice": true });
    const measured = (figures.rows as Row[]).filter(({ brine }) => brine && brine.median > 0).map(({ name }) => name);
    const always = ["relayCpuMs", "topCpuMs", "stateCpuMs", "eventCpuMs", "pingMs", "rsaCpuMs", "memoryMb"];
    expect(measured).toContainValues([...always, ...(findNats() ? ["natsCpuMs"] : [])]);
  });

  test("a host's CPU includes a thread and a child that have ended", async () => {
    const host = await hostAfter(`
def burn():
    while time.thread_time() < 0.3: pass
thread = threading.Thread(target=burn); thread.start(); thread.join()
if os.fork() == 0: burn(); os._exit(0)
os.wait()`);
    expect(cpuMs(host)).toBeGreaterThan(570);
  });

  test("pages that forked workers share count once, and a peak from before does not count", async () => {
    const host = await hostAfter(`
gone = b"x" * 200_000_000; del gone
shared = b"x" * 50_000_000
for _ in range(3):
    if os.fork() == 0: signal.pause()`);
    expect(memoryOf(host).rss).toBeGreaterThan(200);
    const [, peak] = await withPeakMemory(host, async () => {});
    expect(peak.own).toBeWithin(50, 100);
  });
});

test("a highstate has about 200 states, and no two results are alike", () => {
  const results = [highstate(STATE_RESULT_BYTES), highstate(STATE_RESULT_BYTES)];
  const [first = {}, second] = results.map((packed) => unpack(packed) as Record<string, Record<string, unknown>>);
  expect(Object.keys(first).length).toBeWithin(190, 211);
  for (const [key, state] of Object.entries(first)) {
    expect(key.split("_|-").slice(1, 3)).toEqual([String(state.__id__), String(state.name)]);
    expect(state.start_time).toMatch(/^00:[0-5]\d:[0-5]\d\.\d{6}$/);
    expect(state.duration).toBeWithin(0.3, 91);
  }
  expect(second).not.toEqual(first);
});

test("reply times from several processes add up, to within 5%", () => {
  const [sum, part] = [newTally({ jid: "1", fun: "f" }), newTally({ jid: "1", fun: "f" })];
  for (let ms = 1; ms <= 100; ms++) noteReply(ms > 30 ? sum : part, ms);
  addTally(sum, part);
  expect(replyMs(sum, 0.5)).toBeWithin(50, 52.5);
  expect(replyMs(sum, 1)).toBeWithin(100, 105);
});
