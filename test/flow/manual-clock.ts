import type { Cancel, Clock } from "../../src/io/io.ts";

/** Resolves when every promise chain has gone as far as it can. */
export const settled = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));

/** Time and turns of the event loop pass only when a test says so. */
export class ManualClock implements Clock {
  readonly timers = new Set<{ atMs: number; run: () => void }>();
  private nowMs = Date.UTC(2026, 0, 1);
  private readonly due: (() => void)[] = [];

  now = (): number => this.nowMs;
  steady = this.now;

  after(ms: number, run: () => void): Cancel {
    const timer = { atMs: this.nowMs + ms, run };
    this.timers.add(timer);
    return () => this.timers.delete(timer);
  }

  soon(run: () => void): void {
    this.due.push(run);
  }

  turn(): void {
    for (const run of this.due.splice(0)) run();
  }

  /** Takes turns until nothing more is due. */
  turns(): void {
    while (this.due.length > 0) this.turn();
  }

  pass(ms: number): void {
    const endMs = this.nowMs + ms;
    for (;;) {
      const [timer] = [...this.timers].sort((a, b) => a.atMs - b.atMs);
      if (!timer || timer.atMs > endMs) break;
      this.timers.delete(timer);
      this.nowMs = timer.atMs;
      timer.run();
    }
    this.nowMs = endMs;
  }
}
