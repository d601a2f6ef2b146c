import type { Clock } from "../../io/io.ts";

interface Entry<T> {
  result: Promise<T>;
  expiresAt: number;
}

/** Does a piece of work once for all who ask while it runs, and keeps the result for a while. A failure is not kept. */
export class SharedResults<T> {
  /** The one used longest ago comes first. */
  private readonly entries = new Map<string, Entry<T>>();

  constructor(
    private readonly clock: Clock,
    private readonly entriesMax: number,
  ) {}

  get(key: string, keepMs: number, work: () => Promise<T>): Promise<T> {
    const known = this.entries.get(key);
    const entry = known && this.clock.steady() < known.expiresAt ? known : this.start(keepMs, work);
    this.entries.delete(key);
    this.entries.set(key, entry);
    for (const oldest of this.entries.keys()) {
      if (this.entries.size <= this.entriesMax) break;
      this.entries.delete(oldest);
    }
    return entry.result;
  }

  private start(keepMs: number, work: () => Promise<T>): Entry<T> {
    const entry = { result: work(), expiresAt: Number.POSITIVE_INFINITY };
    entry.result.then(
      () => (entry.expiresAt = this.clock.steady() + keepMs),
      () => (entry.expiresAt = Number.NEGATIVE_INFINITY),
    );
    return entry;
  }
}
