import type { Cancel, Clock } from "../../../src/io/io.ts";
import type { Prng, Range } from "./prng.ts";
import type { Scheduler } from "./scheduler.ts";

export type Ending = "kill" | "power-cut";

/** One run of one process. Whatever calls into the process goes through here, so that it stops when the process does. */
export class Life {
  alive = true;
  /** What the system does when the process ends, such as closing its sockets. */
  readonly atEnd = new Set<(ending: Ending) => void>();
  /** What became due while the process was frozen. Undefined while it runs. */
  private held: (() => void)[] | undefined;

  constructor(
    readonly pid: number,
    readonly scheduler: Scheduler,
    readonly prng: Prng,
  ) {}

  get frozen(): boolean {
    return this.held !== undefined;
  }

  after(ms: number, run: () => void): Cancel {
    let cancelled = false;
    const attempt = (): void => {
      if (cancelled || !this.alive) return;
      if (this.held) this.held.push(attempt);
      else run();
    };
    const task = this.scheduler.after(ms, attempt);
    return () => {
      cancelled = true;
      task.run = undefined;
    };
  }

  /** The process can end before `work`, or between `work` and the answer. */
  perform<Result>(latencyMs: Range, work: () => Result): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.after(this.prng.skewed(latencyMs), () => {
        const answerMs = this.prng.skewed(latencyMs);
        try {
          const result = work();
          this.after(answerMs, () => resolve(result));
        } catch (error) {
          this.after(answerMs, () => reject(error));
        }
      });
    });
  }

  clock(wallMs: () => number): Clock {
    const origin = wallMs() - this.scheduler.nowMs;
    return {
      now: wallMs,
      steady: () => origin + this.scheduler.nowMs,
      // The runtime's timers wait a millisecond at least.
      after: (ms, run) => this.after(Math.max(ms, 1), run),
      soon: (run) => void this.after(0, run),
    };
  }

  /** As SIGSTOP does: the kernel still accepts connections and fills the sockets' buffers. */
  freeze(): void {
    this.held ??= [];
  }

  thaw(): void {
    for (const attempt of this.held ?? []) this.scheduler.after(0, attempt);
    this.held = undefined;
  }

  end(ending: Ending): void {
    if (!this.alive) return;
    this.alive = false;
    for (const release of this.atEnd) release(ending);
    this.atEnd.clear();
  }
}
