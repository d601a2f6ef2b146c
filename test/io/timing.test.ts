import { expect, test } from "bun:test";
import { clock as realClock } from "../../src/io/clock.ts";
import type { Clock } from "../../src/io/io.ts";
import { every, sleep, within } from "../../src/io/timing.ts";

/** A clock whose timers fire only when told to. */
function manualClock() {
  const timers = new Set<{ ms: number; run: () => void }>();
  const clock: Clock = {
    ...realClock,
    after(ms, run) {
      const timer = { ms, run };
      timers.add(timer);
      return () => timers.delete(timer);
    },
  };
  const fire = (): void => {
    for (const timer of [...timers]) if (timers.delete(timer)) timer.run();
  };
  return { clock, fire, pending: () => [...timers].map(({ ms }) => ms) };
}

test("every goes on after a throw, and can be cancelled from inside", () => {
  const { clock, fire, pending } = manualClock();
  let runs = 0;
  const cancel = every(clock, 30, () => {
    if (++runs === 1) throw new Error("a fault");
    cancel();
  });
  expect(fire).toThrow("a fault");
  expect(pending()).toEqual([30]);
  fire();
  expect([runs, pending()]).toEqual([2, []]);
});

test("a sleep ends with its timer or its signal, and leaves no timer", async () => {
  const { clock, fire, pending } = manualClock();
  const abort = new AbortController();
  const sleeps = [sleep(clock, 10), sleep(clock, 20, abort.signal)];
  expect(pending()).toEqual([10, 20]);
  abort.abort();
  await sleep(clock, 30, abort.signal);
  expect(pending()).toEqual([10]);
  fire();
  await Promise.all(sleeps);
});

test("within passes an outcome on, or says what did not come", async () => {
  const { clock, fire, pending } = manualClock();
  expect(await within(clock, 1, "reply", Promise.resolve(7))).toBe(7);
  await expect(within(clock, 1, "reply", Promise.reject(new Error("refused")))).rejects.toThrow("refused");
  const late = within(clock, 2500, "reply", new Promise(() => {}));
  expect(pending()).toEqual([2500]);
  fire();
  await expect(late).rejects.toThrow("no reply within 2.5 s");
});

test("a real timer that is cancelled, or too long for the runtime, does not fire", async () => {
  const fired: string[] = [];
  realClock.after(0, () => fired.push("cancelled"))();
  const cancel = realClock.after(2 ** 40, () => fired.push("long"));
  await new Promise<void>((resolve) => realClock.after(2, resolve));
  cancel();
  expect(fired).toEqual([]);
});
