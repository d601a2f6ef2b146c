/** Keeps the open jobs of stock masters across a restart. Most jobs end too soon to be written at all. */
import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import type { Cancel } from "../../io/io.ts";
import { allRecords } from "../../store/all-records.ts";
import type { Store } from "../../store/store.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { Aim } from "./last-word.ts";

const KIND = "stock job";
const SAVE_AFTER_MS = 250;

/** All that is needed to take the job up again after a restart. */
export const Brief = Aim.extend({
  master: z.string(),
  /** As the master knows the job, and as this store does. */
  jid: z.string(),
  localJid: z.string(),
  target: z.string(),
  startedAt: z.number(),
  timeoutMs: z.number(),
});
export type Brief = z.infer<typeof Brief>;

const nameOf = ({ master, jid, target }: Brief): string => `${jid}/${target}/${master}`;

export class Briefs {
  /** Null for one to remove. */
  private readonly changes = new Map<string, Brief | null>();
  private readonly stored = new Set<string>();
  private readonly saving: Pump;
  private cancelSave: Cancel | undefined;

  constructor(
    private readonly context: Context,
    private readonly store: Store,
  ) {
    const { life } = context;
    this.saving = life.pump("recording the open jobs of a stock master", () => this.save().then(() => false));
    life.drainUntil(() => {
      if (this.changes.size > 0 && this.saving.idle) this.saving.wake();
      return this.saving.idle;
    });
    life.whenStopped(() => this.cancelSave?.());
  }

  async load(): Promise<Brief[]> {
    const briefs: Brief[] = [];
    for await (const page of allRecords(this.store, KIND)) {
      for (const [name, value] of page) {
        this.stored.add(name);
        const { data } = Brief.safeParse(unpack(value));
        if (data) briefs.push(data);
        else this.change(name, null);
      }
    }
    return briefs;
  }

  add(brief: Brief): void {
    this.change(nameOf(brief), brief);
  }

  remove(brief: Brief): void {
    const name = nameOf(brief);
    if (this.stored.has(name)) this.change(name, null);
    else this.changes.delete(name);
  }

  private change(name: string, brief: Brief | null): void {
    this.changes.set(name, brief);
    this.cancelSave ??= this.context.io.clock.after(SAVE_AFTER_MS, () => {
      this.cancelSave = undefined;
      this.saving.wake();
    });
  }

  private async save(): Promise<void> {
    const changes = [...this.changes];
    if (changes.length === 0) return;
    for (const [name] of changes) this.stored.add(name);
    await this.store.putRecords(
      KIND,
      changes.map(([name, brief]) => [name, brief && pack(brief)]),
    );
    for (const [name, brief] of changes) {
      if (this.changes.get(name) !== brief) continue;
      this.changes.delete(name);
      if (!brief) this.stored.delete(name);
    }
  }
}
