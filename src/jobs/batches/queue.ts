import type { Clock } from "../../io/io.ts";
import { type LocatorParts, locator } from "./locator.ts";

/** Bounds the work of one turn of the event loop. What is left goes in the next slice. */
const CONSIDERED_MAX = 5000;

/** Chooses who is next. A member that has gone away lets others pass for a while, so that a restart skips nobody. */
export class Queue {
  private readonly awaySince = new Map<string, number>();

  constructor(
    private readonly clock: Clock,
    private readonly parts: LocatorParts,
    /** Its order is this queue's to change. */
    private readonly pending: Set<string>,
    private readonly grace: { ms: number; until: number },
  ) {}

  next(count: number): string[] {
    const chosen: string[] = [];
    if (count === 0) return chosen;
    const passed: string[] = [];
    const isAwaited = this.awaiting();
    for (const id of this.pending) {
      if (chosen.length >= count || chosen.length + passed.length >= CONSIDERED_MAX) break;
      (isAwaited(id) ? passed : chosen).push(id);
    }
    for (const id of chosen) this.awaySince.delete(id);
    for (const id of passed) {
      this.pending.delete(id);
      this.pending.add(id);
    }
    return chosen;
  }

  /** For a slice that was chosen before a restart. */
  isReady(slice: string[]): boolean {
    return slice.filter(this.awaiting()).length === 0;
  }

  private awaiting(): (id: string) => boolean {
    const now = this.clock.steady();
    const stateOf = locator(this.parts);
    return (id) => {
      const state = stateOf(id);
      if (state === "up" || (state === "unknown" && !this.parts.presence.warming)) return false;
      return now < Math.max(this.grace.until, this.awaySince.getOrInsert(id, now) + this.grace.ms);
    };
  }
}
