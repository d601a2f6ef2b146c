/** How long the event loop keeps new work waiting, told by how late a timer fires. */

/** The histogram has one sample for each tick of this length. */
const TICK_MS = 10;
/** While the timer is on time it is set for ten ticks at once, which costs 1.5 ms of CPU a second in place of 7. */
const CALM_TICKS = 10;
const LATE_MS = 5;
const ALERT_MS = 1000;
const BOUNDS_MS = [1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700, 1000, 2000, 5000, 10_000];

export interface LagFigures {
  max_ms: number;
  sum_ms: number;
  samples: number;
  /** The samples at or below each bound, since the start. The difference of two readings describes the time between. */
  samples_within_ms: Record<string, number>;
}

interface Timers {
  steady(): number;
  after(ms: number, run: () => void): () => void;
}

export class LoopLag {
  private readonly within = BOUNDS_MS.map((boundMs) => ({ boundMs, samples: 0 }));
  private samples = 0;
  private sumMs = 0;
  private maxMs = 0;
  private alertUntil = 0;
  private cancel: () => void;

  constructor(private readonly clock: Timers) {
    this.cancel = this.wait(CALM_TICKS);
  }

  get figures(): LagFigures {
    return {
      max_ms: Math.round(this.maxMs),
      sum_ms: Math.round(this.sumMs),
      samples: this.samples,
      samples_within_ms: Object.fromEntries(this.within.map(({ boundMs, samples }) => [boundMs, samples])),
    };
  }

  stop(): void {
    this.cancel();
  }

  private wait(ticks: number): () => void {
    const dueAt = this.clock.steady() + ticks * TICK_MS;
    return this.clock.after(ticks * TICK_MS, () => {
      const now = this.clock.steady();
      const lagMs = Math.max(0, now - dueAt);
      if (lagMs >= LATE_MS) this.alertUntil = now + ALERT_MS;
      this.record(lagMs, ticks);
      this.cancel = this.wait(now < this.alertUntil ? 1 : CALM_TICKS);
    });
  }

  /** Each tick that fell within a stall would have waited out the rest of it, and is counted so. */
  private record(lagMs: number, ticks: number): void {
    const stalled = Math.floor(lagMs / TICK_MS) + 1;
    const leastMs = lagMs % TICK_MS;
    this.maxMs = Math.max(this.maxMs, lagMs);
    this.samples += ticks - 1 + stalled;
    this.sumMs += (ticks - 1) * leastMs + (stalled * (leastMs + lagMs)) / 2;
    for (const bucket of this.within) {
      if (leastMs > bucket.boundMs) continue;
      bucket.samples += ticks - 1 + Math.min(stalled, Math.floor((bucket.boundMs - leastMs) / TICK_MS) + 1);
    }
  }
}
