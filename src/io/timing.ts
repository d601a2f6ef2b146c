import type { Cancel, Clock } from "./io.ts";

export function every(clock: Clock, ms: number, run: () => void): Cancel {
  const tick = (): void => {
    cancel = clock.after(ms, tick);
    run();
  };
  let cancel = clock.after(ms, tick);
  return () => cancel();
}

/** Resolves early when `signal` aborts. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      cancel();
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const cancel = clock.after(ms, wake);
    signal?.addEventListener("abort", wake);
  });
}

/** Rejects with "no `what` within N s" if `work` takes too long. The work itself goes on. */
export function within<T>(clock: Clock, ms: number, what: string, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(ms, () => reject(new Error(`no ${what} within ${ms / 1000} s`)));
    work.then(resolve, reject).finally(cancel);
  });
}

/** Lets the I/O that is ready be handled first. */
export const nextTurn = (clock: Pick<Clock, "soon">): Promise<void> => new Promise((resume) => clock.soon(resume));
