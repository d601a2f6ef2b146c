import type { Clock } from "./io.ts";

/** Longer delays overflow the runtime's timers and fire at once. */
const DELAY_MS_MAX = 2 ** 31 - 1;

const steady = (): number => performance.timeOrigin + performance.now();

let latest = 0;

/** The fraction is another clock's, and starts over in mid-millisecond. That must not look like time going back. */
function now(): number {
  const whole = Date.now();
  const read = whole + (performance.now() % 1);
  latest = whole === Math.floor(latest) ? Math.max(latest, read) : read;
  return latest;
}

export const clock: Clock = {
  now,
  steady,
  after(ms, run) {
    const timer = setTimeout(run, Math.min(ms, DELAY_MS_MAX));
    return () => clearTimeout(timer);
  },
  soon(run) {
    setImmediate(run);
  },
};
