/** The grains and pillar of this master's own minions, as each last had them. They are in the store, not in memory. */
import type { MasterSettings } from "../config/settings.ts";
import type { Bus } from "../flow/bus.ts";
import type { Context } from "../flow/context.ts";
import type { Pump } from "../flow/pump.ts";
import { within } from "../io/timing.ts";
import { messageOf } from "../observe/message.ts";
import { allRecords } from "../store/all-records.ts";
import type { RecordsRead, Store, StoredRecord } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import type { Keys } from "./keys.ts";
import { type CachedData, hasSaltCache, readSaltCache } from "./salt-data-cache.ts";
import type { Sparing } from "./sparing.ts";

export type DataKind = "grains" | "pillar";

/** An empty record for each minion that has data, so that they can be listed without reading it. */
const INDEX = "minion data";
const KINDS = [INDEX, "grains", "pillar"] as const;
const IMPORTED = "minion data imported";

const RECORD_BYTES_MAX = 256 * 1024;
/** Of what waits for a slow store. */
const UNWRITTEN_BYTES_MAX = 16 * 1024 * 1024;
/** A minion cannot start without its pillar, so it waits no longer for the store. */
const WRITE_WAIT_MS = 1000;
const PAGE = { items: 1000, bytes: 1024 * 1024 };
const IMPORTS_AT_ONCE = 32;

type Settings = Pick<MasterSettings, "cachedir" | "minion_data_cache" | "minion_data_cache_events">;

interface Parts {
  store: Store;
  keys: Pick<Keys, "has" | "ids" | "onRevoked">;
  sparing: Sparing;
  bus: Pick<Bus, "fire">;
}

export class MinionData {
  /** With the kinds of record that each is yet to lose. */
  private readonly revoked = new Map<string, readonly string[]>();
  private readonly removing: Pump;
  private unwrittenBytes = 0;
  /** Those that have sent data of their own while Salt's cache is still being read. */
  private fresh: Set<string> | undefined = new Set();

  private constructor(
    private readonly context: Context,
    private readonly settings: Settings,
    private readonly parts: Parts,
  ) {
    this.removing = context.life.pump("removing the data of revoked minions", () => this.removeRevoked());
  }

  static async open(context: Context, settings: Settings, parts: Parts): Promise<MinionData> {
    const data = new MinionData(context, settings, parts);
    // Data that is spared leaves the index, so that the next start does not remove it.
    parts.keys.onRevoked((id) => data.forget(id, parts.sparing.of(id).data ? [INDEX] : KINDS));
    context.life.pump("bringing the minions' data up to date", () => data.catchUp().then(() => false)).wake();
    return data;
  }

  /** Notes the grains in a request for pillar, and the pillar that it gets. It never fails. */
  async note(id: string, request: Fields, pillar: Buffer): Promise<void> {
    const { io, warnings } = this.context;
    if (!this.settings.minion_data_cache || !this.parts.keys.has(id)) return;
    try {
      const grains = request.fields("grains");
      if (!grains) return;
      if (this.unwrittenBytes > UNWRITTEN_BYTES_MAX) throw new Error("the store is behind");
      this.fresh?.add(id);
      this.revoked.delete(id);
      const writing = this.write(id, { grains, pillar: new Fields(pillar, "pillar") });
      await within(io.clock, WRITE_WAIT_MS, "answer from the store", writing);
      if (!this.settings.minion_data_cache_events) return;
      this.parts.bus.fire(`minion/refresh/${id}`, pack({ "Minion data cache refresh": id }));
    } catch (error) {
      warnings.add("could not store a minion's grains", { id, cause: messageOf(error) });
    }
  }

  /** The packed maps of those that have one, a page at a time, in the order of `ids`. */
  async *read(kind: DataKind, ids: readonly string[], fields?: string[]): AsyncGenerator<StoredRecord[]> {
    for (let from = 0; from < ids.length; ) {
      const { records, read } = await this.page(kind, ids, from, fields);
      if (records.length > 0) yield records;
      from += read;
    }
  }

  /** One page of `read`, which leaves out the first `from` of the `ids`. */
  async page(kind: DataKind, ids: readonly string[], from: number, fields?: string[]): Promise<RecordsRead> {
    const names = ids.slice(from, from + PAGE.items);
    if (!this.settings.minion_data_cache) return { records: [], read: names.length };
    return this.parts.store.records(kind, names, PAGE, fields);
  }

  private async write(id: string, { grains, pillar }: CachedData): Promise<void> {
    const values = [pack({}), grains?.rewrite([], { id: pack(id) }), pillar?.packed].map((value) => {
      if (!value || value.length <= RECORD_BYTES_MAX) return value ?? null;
      this.context.warnings.add("a minion's grains or pillar are too large to keep", { id, bytes: value.length });
      return null;
    });
    const bytes = values.reduce((sum, value) => sum + (value?.length ?? 0), 0);
    this.unwrittenBytes += bytes;
    try {
      await Promise.all(KINDS.map((kind, index) => this.parts.store.putRecords(kind, [[id, values[index] ?? null]])));
    } finally {
      this.unwrittenBytes -= bytes;
    }
  }

  private forget(id: string, kinds: readonly string[]): void {
    this.fresh?.add(id);
    this.revoked.set(id, kinds);
    this.removing.wake();
  }

  private async removeRevoked(): Promise<boolean> {
    const some = this.revoked.entries().take(PAGE.items).toArray();
    if (some.length === 0) return false;
    const removals = (kind: string) =>
      some.flatMap(([id, kinds]): [string, null][] => (kinds.includes(kind) ? [[id, null]] : []));
    await Promise.all(KINDS.toReversed().map((kind) => this.parts.store.putRecords(kind, removals(kind))));
    for (const [id] of some) this.revoked.delete(id);
    return true;
  }

  private async catchUp(): Promise<void> {
    const { store, keys } = this.parts;
    if (this.settings.minion_data_cache) {
      for await (const page of allRecords(store, INDEX)) {
        for (const [id] of page) if (!keys.has(id) && !this.revoked.has(id)) this.forget(id, KINDS);
      }
      if ((await store.value(IMPORTED)) === undefined) await this.importSaltCache();
    } else {
      await Promise.all(KINDS.map((kind) => store.removeRecords(kind)));
    }
    this.fresh = undefined;
  }

  /** If it is cut short, the next start goes on with those that have no data yet. */
  private async importSaltCache(): Promise<void> {
    const { io, life, log, warnings } = this.context;
    const { store, keys } = this.parts;
    const { cachedir } = this.settings;
    const ids = (await hasSaltCache(io.files, cachedir)) ? [...keys.ids()] : [];
    let minions = 0;
    const importOne = async (id: string): Promise<void> => {
      const cached = await readSaltCache(io.files, cachedir, id).catch((error) => {
        warnings.add("could not read Salt's cached data of a minion", { id, cause: messageOf(error) });
      });
      if (!cached || !(cached.grains || cached.pillar) || this.fresh?.has(id)) return;
      await this.write(id, cached);
      minions++;
    };
    for (let from = 0; from < ids.length; from += IMPORTS_AT_ONCE) {
      if (life.stopping) return;
      const some = ids.slice(from, from + IMPORTS_AT_ONCE);
      const known = new Map((await store.records(INDEX, some, PAGE)).records);
      await Promise.all(some.filter((id) => !known.has(id)).map(importOne));
    }
    await store.setValue(IMPORTED, "yes");
    if (ids.length > 0) log.info({ minions }, "imported Salt's minion data cache");
  }
}
