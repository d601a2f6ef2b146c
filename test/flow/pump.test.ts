import { expect, test } from "bun:test";
import { Pump } from "../../src/flow/pump.ts";
import { ManualClock, settled } from "./manual-clock.ts";

function pumping() {
  const clock = new ManualClock();
  const steps: PromiseWithResolvers<boolean>[] = [];
  const failures: unknown[] = [];
  const step = () => {
    const next = Promise.withResolvers<boolean>();
    steps.push(next);
    return next.promise;
  };
  const pump = new Pump(clock, step, (error) => failures.push(error));
  const endStep = (outcome: boolean | Error) => {
    if (outcome instanceof Error) steps.at(-1)?.reject(outcome);
    else steps.at(-1)?.resolve(outcome);
    return settled();
  };
  pump.wake();
  return { clock, pump, steps, failures, endStep };
}

test("wakes during a step cause one more, after it", async () => {
  const { pump, steps, endStep } = pumping();
  pump.wake();
  pump.wake();
  expect(steps).toHaveLength(1);
  await endStep(false);
  expect(pump.idle).toBe(false);
  await endStep(false);
  expect([steps.length, pump.idle]).toEqual([2, true]);
});

test("it goes on for as long as the step says", async () => {
  const { steps, endStep } = pumping();
  for (const more of [true, true, false]) await endStep(more);
  expect(steps).toHaveLength(3);
});

test("a failure is reported and tried again after a pause, which a wake does not cut short", async () => {
  const { clock, pump, steps, failures, endStep } = pumping();
  for (const count of [1, 2]) {
    await endStep(new Error("failed"));
    pump.wake();
    expect([steps.length, failures.length, pump.idle]).toEqual([count, count, false]);
    clock.pass(500);
  }
  await endStep(false);
  pump.wake();
  expect(steps).toHaveLength(4);
});

test.each([true, new Error("failed")])("a step that ends with %p after a stop is the last", async (outcome) => {
  const { clock, pump, steps, failures, endStep } = pumping();
  pump.stop();
  expect(pump.idle).toBe(false);
  await endStep(outcome);
  pump.wake();
  expect([steps.length, failures.length, clock.timers.size, pump.idle]).toEqual([1, 0, 0, true]);
});

test("stopping cancels a retry", async () => {
  const { clock, pump, endStep } = pumping();
  await endStep(new Error("failed"));
  pump.stop();
  expect([clock.timers.size, pump.idle]).toEqual([0, true]);
});
