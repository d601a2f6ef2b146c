import type { Log } from "./log.ts";

const BATCH_MS = 10_000;

interface Batch {
  count: number;
  latest: object;
}

/** Counts every occurrence, and warns of each kind at once and then at most every ten seconds. */
export class Warnings {
  /** Since the start, by message. Messages are fixed texts, so this stays small. */
  readonly totals = new Map<string, number>();
  private readonly open = new Map<string, Batch & { cancel: () => void }>();

  constructor(
    private readonly log: Log,
    private readonly clock: { after(ms: number, run: () => void): () => void },
  ) {}

  /** What varies, such as a peer's name, belongs in `details`. The log shows the latest. */
  add(message: string, details: object = {}, count = 1): void {
    this.totals.set(message, (this.totals.get(message) ?? 0) + count);
    const batch = this.open.get(message);
    if (batch) {
      batch.count += count;
      batch.latest = details;
    } else {
      this.write(message, { count, latest: details });
      this.startBatch(message);
    }
  }

  /** Writes what is still held back. */
  flush(): void {
    for (const [message, batch] of this.open) {
      batch.cancel();
      if (batch.count > 0) this.write(message, batch);
    }
    this.open.clear();
  }

  private startBatch(message: string): void {
    const cancel = this.clock.after(BATCH_MS, () => {
      this.open.delete(message);
      if (batch.count === 0) return;
      this.write(message, batch);
      this.startBatch(message);
    });
    const batch = { count: 0, latest: {}, cancel };
    this.open.set(message, batch);
  }

  private write(message: string, { count, latest }: Batch): void {
    this.log.warn({ ...latest, count }, message);
  }
}
