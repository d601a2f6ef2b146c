/** One stock master above: its jobs that are open, and what there is to say to it. */
import type { Context } from "../../flow/context.ts";
import { Fifo } from "../../flow/fifo.ts";
import type { Remark, Spokesman } from "../../link/up/spokesman.ts";
import type { Escort, Top } from "./escort.ts";
import type { SavedTop } from "./handed-over.ts";
import { Roster } from "./roster.ts";

const REMARKS_PER_REQUEST = 50;
const REMARKS_MAX = 10_000;
/** The command that a remark was for has ended by then. */
const REMARK_MS_MAX = 120_000;

export class StockTop implements Spokesman, Top {
  readonly escorts: Roster<Escort>;
  /** The job that is being stored. Its forecast can be in the outbox before it has an escort. */
  arriving: string | undefined;
  private readonly remarks = new Fifo<{ remark: Remark; madeAt: number }>();
  /** With the mark at which each job was complete, the oldest first. */
  private readonly undelivered = new Map<Escort, number>();
  private marks = 0;
  private recalled = false;
  private readonly watchers = new Set<() => void>();

  constructor(
    private readonly context: Context,
    private readonly relay: string,
    private readonly forget: (escort: Escort) => void,
  ) {
    this.escorts = new Roster(context);
  }

  save(): SavedTop {
    return { escorts: Array.from(this.escorts.all, (escort) => escort.save()), remarks: [...this.remarks] };
  }

  restore(remarks: SavedTop["remarks"]): void {
    for (const each of remarks) this.remarks.push(each);
    // The last program may have been about to.
    this.recall();
  }

  watch(wake: () => void): () => void {
    this.watchers.add(wake);
    return () => this.watchers.delete(wake);
  }

  follows(jid: string): boolean {
    return jid === this.arriving || this.escorts.of(jid).length > 0;
  }

  announced(jids: Iterable<string>): Promise<unknown> {
    return Promise.all([...jids].flatMap((jid) => this.escorts.of(jid).map(({ announcer }) => announcer.announced)));
  }

  async speak(send: (remarks: Remark[]) => Promise<unknown>): Promise<boolean> {
    const { remarks } = this;
    this.dropStale();
    const batch: Remark[] = [];
    const { first } = remarks;
    for (
      let next = remarks.at(first);
      next && batch.length < REMARKS_PER_REQUEST;
      next = remarks.at(first + batch.length)
    ) {
      if (batch.length > 0 && next.remark.pretag !== batch[0]?.pretag) break;
      batch.push(next.remark);
    }
    if (batch.length === 0) return false;
    await send(batch);
    while (remarks.first < first + batch.length) remarks.shift();
    return true;
  }

  spoken(count: number): void {
    for (let left = count; left > 0; left--) this.remarks.shift();
  }

  defers(jid: string, minion: string): boolean {
    return minion === this.relay && this.escorts.of(jid).some((escort) => escort.defersNamesake);
  }

  takeRecall(): boolean {
    const { recalled } = this;
    this.recalled = false;
    return recalled;
  }

  mark(): number {
    return ++this.marks;
  }

  delivered(mark: number): void {
    for (const [escort, completeAt] of this.undelivered) {
      if (completeAt >= mark) return;
      this.undelivered.delete(escort);
      void escort.delivered();
    }
  }

  say(remarks: Remark[]): void {
    for (const remark of remarks) this.remarks.push({ remark, madeAt: this.context.io.clock.steady() });
    this.dropStale();
    if (remarks.length > 0) this.wake();
  }

  awaitDelivery(escort: Escort): void {
    this.undelivered.set(escort, this.marks);
    this.wake();
  }

  recall(): void {
    this.recalled = true;
    this.wake();
  }

  grown(): void {
    this.escorts.trim();
  }

  closed(escort: Escort): void {
    this.escorts.remove(escort);
    this.undelivered.delete(escort);
    this.forget(escort);
  }

  private wake(): void {
    for (const wake of this.watchers) wake();
  }

  private dropStale(): void {
    const { remarks, context } = this;
    const staleAt = context.io.clock.steady() - REMARK_MS_MAX;
    while (remarks.length > REMARKS_MAX || (remarks.at(remarks.first)?.madeAt ?? staleAt) < staleAt) {
      remarks.shift();
      context.warnings.add("dropped what was meant for a salt command, because its master is away or slow");
    }
  }
}
