import type { Log } from "../../src/observe/log.ts";
import type { Process } from "./world/machine.ts";

/** Warnings after the first of a kind are held back this long. */
const WARNING_BATCH_MS = 10_000;
/** Ample for a daemon to put on disk what it has just been given. */
const COMMIT_MS_MAX = 1000;

export type Ending = "stop" | "crash";

/** One process of a daemon: when it ran, how it ended, and what it warned of. */
export class Lifetime {
  ended: { how: Ending; atMs: number } | undefined;
  readonly startedAtMs: number;
  readonly log: Log;
  private readonly warnings = new Map<string, { count: number; lastAtMs: number }>();
  private readonly freezes: { fromMs: number; toMs?: number }[] = [];

  constructor(
    readonly process: Process,
    private readonly clock: { nowMs: number },
  ) {
    this.startedAtMs = clock.nowMs;
    const warn = (details: { count?: number }, message = ""): void => {
      process.log.warn(details, message);
      this.warnings.set(message, { count: this.logged(message) + (details.count ?? 1), lastAtMs: clock.nowMs });
    };
    this.log = { ...process.log, warn: warn as Log["warn"] };
  }

  get frozen(): boolean {
    const last = this.freezes.at(-1);
    return last !== undefined && last.toMs === undefined;
  }

  freeze(): void {
    if (!this.frozen) this.freezes.push({ fromMs: this.clock.nowMs });
    this.process.freeze();
  }

  thaw(): void {
    if (this.ended) return;
    for (const freeze of this.freezes) freeze.toMs ??= this.clock.nowMs;
    this.process.thaw();
  }

  /** Leaves out the time that it was frozen. */
  ranMsSince(sinceMs: number): number {
    const endMs = this.ended?.atMs ?? this.clock.nowMs;
    const frozenMs = this.freezes.map(({ fromMs, toMs = endMs }) => Math.max(0, toMs - Math.max(fromMs, sinceMs)));
    return frozenMs.reduce((left, ms) => left - ms, endMs - sinceMs);
  }

  /** Whether it may have crashed before it could store what it was given then. */
  crashedSoonAfter(atMs: number): boolean {
    return this.ended?.how === "crash" && this.ranMsSince(atMs) < COMMIT_MS_MAX;
  }

  logged(message: string): number {
    return this.warnings.get(message)?.count ?? 0;
  }

  /** The most that it can have counted. A crash loses the count of a batch that is still open. */
  counted(message: string): number {
    const lastAtMs = this.warnings.get(message)?.lastAtMs;
    const cut = lastAtMs !== undefined && this.ended?.how === "crash" && this.ranMsSince(lastAtMs) <= WARNING_BATCH_MS;
    return cut ? Number.POSITIVE_INFINITY : this.logged(message);
  }
}
