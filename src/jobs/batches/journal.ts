/** A batch in the store: one record that describes it, and one for each step that it has taken. */
import { parse } from "../../link/brine/messages.ts";
import { allRecords } from "../../store/all-records.ts";
import type { Store } from "../../store/store.ts";
import { pack } from "../../wire/msgpack.ts";
import { BatchRecord, Step } from "./shapes.ts";
import type { Window } from "./window.ts";

const BATCHES = "batches";
const PAGE = { items: 1000, bytes: 256 * 1024 };

const stepsOf = (jid: string): string => `batch ${jid}`;
const nameOf = (number: number): string => String(number).padStart(10, "0");
const decode = (packed: Buffer): BatchRecord => parse(BatchRecord, packed, "a batch's record");

export class Journal {
  constructor(private readonly store: Store) {}

  async *batches(): AsyncGenerator<BatchRecord> {
    for await (const page of allRecords(this.store, BATCHES)) for (const [, packed] of page) yield decode(packed);
  }

  async find(jid: string): Promise<BatchRecord | undefined> {
    const [found] = (await this.store.records(BATCHES, [jid], PAGE)).records;
    return found && decode(found[1]);
  }

  describe(record: BatchRecord): Promise<void> {
    const fields = Object.entries(record).filter(([, value]) => value !== undefined);
    return this.store.putRecords(BATCHES, [[record.jid, pack(Object.fromEntries(fields))]]);
  }

  /** Steps count from 1. */
  write(jid: string, number: number, step: Step): Promise<void> {
    return this.store.putRecords(stepsOf(jid), [[nameOf(number), pack(step)]]);
  }

  /** A page of the steps after the first `count`. */
  async after(jid: string, count: number): Promise<Step[]> {
    const page = await this.store.recordsAfter(stepsOf(jid), nameOf(count), PAGE);
    return page.map(([, packed]) => parse(Step, packed, "a batch's step"));
  }

  /** Applies every step to a new window, and gives their number. */
  async replay(jid: string, window: Window): Promise<number> {
    for (let count = 0; ; ) {
      const steps = await this.after(jid, count);
      if (steps.length === 0) return count;
      for (const step of steps) window.apply(step);
      count += steps.length;
    }
  }

  async forget(jid: string): Promise<void> {
    await this.store.removeRecords(stepsOf(jid));
    await this.store.putRecords(BATCHES, [[jid, null]]);
  }
}
