import { expect, test } from "bun:test";
import { lagBetween } from "../../bench/lag.ts";
import { LoopLag } from "../../src/observe/loop-lag.ts";

/** A clock whose one timer fires as late as the test says. */
function rig() {
  let nowMs = 0;
  let timer: { ms: number; run(): void } | undefined;
  const lag = new LoopLag({
    steady: () => nowMs,
    after(ms, run) {
      timer = { ms, run };
      return () => {
        timer = undefined;
      };
    },
  });
  function fire(lateMs: number, times = 1): void {
    for (let fired = 0; fired < times && timer; fired++) {
      nowMs += timer.ms + lateMs;
      timer.run();
    }
  }
  return { lag, fire, delayMs: () => timer?.ms };
}

test("a stall counts for every tick that it held up", () => {
  const { lag, fire } = rig();
  fire(0, 9);
  fire(100);
  expect(lag.figures).toMatchObject({
    max_ms: 100,
    sum_ms: 550,
    samples: 110,
    samples_within_ms: { 1: 100, 10: 101, 50: 105, 100: 110, 10000: 110 },
  });
});

test("the timer is quick only for a while after it was late, and ends with the daemon", () => {
  const { lag, fire, delayMs } = rig();
  fire(1);
  expect(delayMs()).toBe(100);
  fire(6);
  expect(delayMs()).toBe(10);
  fire(0, 100);
  expect(delayMs()).toBe(100);
  lag.stop();
  expect(delayMs()).toBeUndefined();
});

test("two readings describe the time between them, whatever came before", () => {
  const { lag, fire } = rig();
  fire(60_000);
  const before = lag.figures;
  fire(1.5, 80);
  fire(25);
  expect(lagBetween(before, lag.figures)).toEqual({ medianMs: 2, p99Ms: 30, maxMs: 30 });
  expect(lagBetween(rig().lag.figures, before).maxMs).toBe(60_000);
});
