/** One sheet of each minion's data, in the store. It lasts as long as the minion's key. */
import type { Context } from "../flow/context.ts";
import { KeyedTurns } from "../flow/keyed-turns.ts";
import type { Pump } from "../flow/pump.ts";
import { allRecords } from "../store/all-records.ts";
import type { RecordsRead, Store } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import type { Keys } from "./keys.ts";
import { isBlank, type Kind, SHEETS, type Sheet, type Values } from "./salt-data-cache.ts";

const PAGE = { items: 1000, bytes: 1024 * 1024 };
const REMOVALS_AT_ONCE = 200;
/** For what an older Brine has stored. */
export const UNKNOWN_DIGEST = 0;

export interface ShelfParts {
  store: Store;
  keys: Pick<Keys, "has" | "ids" | "onRevoked">;
}

/** `before` is given where it was read anyway. */
export type Change = { id: string; before: Values | undefined; after: Values };

export class Shelf {
  readonly kinds: readonly Kind[];
  /** A small record for each minion that has data, with its digest and time, so that they can be listed without reading it. */
  private readonly index: string;
  private readonly digests = new Map<string, number>();
  private readonly turns = new KeyedTurns();
  private readonly watchers: ((change: Change) => void)[] = [];
  /** With whether each is spared. */
  private readonly revoked = new Map<string, boolean>();
  private readonly removing: Pump;

  constructor(
    private readonly context: Context,
    private readonly parts: ShelfParts,
    readonly sheet: Sheet,
    readonly enabled: boolean,
  ) {
    this.kinds = SHEETS[sheet];
    this.index = `minion ${sheet}`;
    this.removing = context.life.pump("removing the data of revoked minions", () => this.removeRevoked());
  }

  /** Reads the index, and has `gone` say what becomes of those whose keys went while the master was down. */
  async load(gone: (id: string) => void): Promise<void> {
    const { store, keys } = this.parts;
    if (!this.enabled) return void (await Promise.all([this.index, ...this.kinds].map((k) => store.removeRecords(k))));
    for await (const page of allRecords(store, this.index)) {
      for (const [id, record] of page) {
        this.digests.getOrInsert(id, new Fields(record, "a record").number("digest") ?? UNKNOWN_DIGEST);
        if (!keys.has(id) && !this.revoked.has(id)) gone(id);
      }
    }
  }

  /** `changed` is called once the store has, or may have, something new. */
  watch(changed: (change: Change) => void): void {
    this.watchers.push(changed);
  }

  /** Undefined for a minion that has nothing here. */
  digestOf(id: string): number | undefined {
    return this.digests.get(id);
  }

  /** The wall time of the last change. An older Brine has noted none. */
  async storedAt(id: string): Promise<number | undefined> {
    const [[, record] = []] = (await this.parts.store.records(this.index, [id], PAGE)).records;
    return record && new Fields(record, "a record").number("at");
  }

  /** The packed maps of some of the `ids` after the first `from`, with only the given `fields` if there are any. */
  async page(kind: Kind, ids: readonly string[], from: number, fields?: string[]): Promise<RecordsRead> {
    const names = ids.slice(from, from + PAGE.items);
    return this.enabled ? this.parts.store.records(kind, names, PAGE, fields) : { records: [], read: names.length };
  }

  async get(id: string): Promise<Values> {
    if (this.revoked.get(id) === false) return {};
    const pages = await Promise.all(this.kinds.map((kind) => this.page(kind, [id], 0)));
    return Object.fromEntries(this.kinds.map((kind, index) => [kind, pages[index]?.records[0]?.[1]]));
  }

  put(id: string, values: Values): Promise<void> {
    return this.turns.run(id, () => this.write(id, values));
  }

  /** Nothing else changes the minion's values between the reading and the writing. */
  update(id: string, edit: (values: Values) => Values): Promise<void> {
    return this.turns.run(id, async () => {
      const before = await this.get(id);
      await this.write(id, edit(before), this.revoked.has(id) ? undefined : before);
    });
  }

  /** Data that is spared leaves only the index, so that the next start does not remove it. */
  revoke(id: string, spared: boolean): void {
    this.revoked.set(id, spared);
    this.removing.wake();
  }

  private async write(id: string, after: Values, before?: Values): Promise<void> {
    const { store, keys } = this.parts;
    if (!this.enabled || !(keys.has(id) || isBlank(after))) return;
    this.revoked.delete(id);
    const digest = isBlank(after) ? undefined : digestOf(this.kinds.map((kind) => after[kind]));
    // Most minions send the same again and again.
    if (digest !== undefined && digest === this.digests.get(id)) return;
    this.digests.set(id, UNKNOWN_DIGEST);
    try {
      await Promise.all([
        ...this.kinds.map((kind) => store.putRecords(kind, [[id, after[kind] ?? null]])),
        store.putRecords(this.index, [
          [id, digest === undefined ? null : pack({ digest, at: this.context.io.clock.now() })],
        ]),
      ]);
      if (digest === undefined) this.digests.delete(id);
      else this.digests.set(id, digest);
    } finally {
      for (const changed of this.watchers) changed({ id, before, after });
    }
  }

  private async removeRevoked(): Promise<boolean> {
    const ids = this.revoked.keys().take(REMOVALS_AT_ONCE).toArray();
    await Promise.all(ids.map((id) => this.turns.run(id, () => this.remove(id))));
    return ids.length > 0;
  }

  private async remove(id: string): Promise<void> {
    const spared = this.revoked.get(id);
    if (spared === undefined) return;
    try {
      await (spared ? this.parts.store.putRecords(this.index, [[id, null]]) : this.write(id, {}));
    } catch (error) {
      this.revoked.getOrInsert(id, spared);
      throw error;
    }
    this.digests.delete(id);
    this.revoked.delete(id);
  }
}

/** 52 bits, which a number holds exactly, and never `UNKNOWN_DIGEST`. */
function digestOf(values: (Buffer | undefined)[]): number {
  return Number(values.reduce((seed, value) => Bun.hash.wyhash(value ?? "", seed), 0n) >> 12n) + 1;
}
