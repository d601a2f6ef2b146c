import type { Clock } from "./io.ts";

/** Longer delays overflow the runtime's timers and fire at once. */
const DELAY_MS_MAX = 2 ** 31 - 1;

const steady = (): number => performance.timeOrigin + performance.now();

export const clock: Clock = {
  now: () => Date.now() + (performance.now() % 1),
  steady,
  after(ms, run) {
    const timer = setTimeout(run, Math.min(ms, DELAY_MS_MAX));
    return () => clearTimeout(timer);
  },
  soon(run) {
    setImmediate(run);
  },
};
