import type { Absence } from "../../link/forecast.ts";
import { mayBeRunning, type Policy, type Standing, type Step } from "./shapes.ts";

/** Where each member of a batch stands. It changes only by steps, so the journal rebuilds it. */
export class Window {
  readonly pending = new Set<string>();
  readonly active = new Set<string>();
  readonly completed = new Set<string>();
  readonly failed = new Map<string, Absence>();
  /** Those in `failed` that gave their slot up although they may still be running. */
  readonly inDoubt = new Set<string>();
  haltedFor: string | undefined;
  /** The slice that may not have been published yet. */
  unsent: string[] | undefined;
  ended = false;
  private changedAt = 0;
  private resting: { until: number; slots: number }[] = [];

  constructor(private readonly policy: Pick<Policy, "size" | "wait">) {}

  /** Whether nothing runs, and nothing will. */
  get drained(): boolean {
    return this.active.size === 0 && (this.pending.size === 0 || this.haltedFor !== undefined);
  }

  get standing(): Standing {
    const { pending, active, completed, failed } = this;
    return {
      total: pending.size + active.size + completed.size + failed.size,
      completed: completed.size,
      active: active.size,
      pending: pending.size,
      failed: failed.size,
      halted_reason: this.haltedFor ?? null,
      last_progress: this.changedAt / 1000,
    };
  }

  /** When the next resting slot is free. */
  get restsUntil(): number {
    return this.resting[0]?.until ?? Number.POSITIVE_INFINITY;
  }

  freeSlots(now: number): number {
    // One that ends later than it could was recorded before the clock was set back.
    this.resting = this.resting.filter(({ until }) => until > now && until <= now + this.policy.wait * 1000);
    const taken = this.resting.reduce((sum, { slots }) => sum + slots, this.active.size);
    return this.haltedFor === undefined ? Math.max(0, this.policy.size - taken) : 0;
  }

  apply({ at, members = [], returned = [], absent = [], halted, slice, sent, ended }: Step): void {
    let freed = 0;
    for (const id of members) this.pending.add(id);
    for (const id of returned) {
      if (this.active.delete(id)) freed++;
      for (const group of [this.pending, this.failed, this.inDoubt]) group.delete(id);
      this.completed.add(id);
    }
    for (const [id, why] of absent) {
      if (this.active.delete(id) && why.reason !== "away") freed++;
      this.failed.set(id, why);
      if (mayBeRunning(why)) this.inDoubt.add(id);
    }
    if (freed > 0 && this.policy.wait > 0) this.resting.push({ until: at + this.policy.wait * 1000, slots: freed });
    this.haltedFor ??= halted;
    for (const id of slice ?? []) {
      this.pending.delete(id);
      this.active.add(id);
    }
    this.unsent = sent ? undefined : (slice ?? this.unsent);
    this.ended ||= ended === true;
    this.changedAt = at;
  }
}
