/** The grains, pillar and mine of this master's own minions. They are in the store and in Salt's files, not in memory. */
import type { MasterSettings } from "../config/settings.ts";
import type { Bus } from "../flow/bus.ts";
import type { Context } from "../flow/context.ts";
import { within } from "../io/timing.ts";
import { messageOf } from "../observe/message.ts";
import type { RecordsRead, Store, StoredRecord } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import { Mirror } from "./mirror.ts";
import { type Kind, type Layout, SaltCache, type Sheet, type Sighting, type Values } from "./salt-data-cache.ts";
import { type Change, Shelf, type ShelfParts } from "./shelf.ts";
import type { Sparing } from "./sparing.ts";

export type DataKind = "grains" | "pillar";

const BYTES_MAX = { grains: 256 * 1024, pillar: 2 * 1024 * 1024 };
/** Of what waits for a slow store. */
const UNWRITTEN_BYTES_MAX = 16 * 1024 * 1024;
/** A minion cannot start without its pillar, so it waits no longer for the store. */
const WRITE_WAIT_MS = 1000;
/** A minion waits a minute for an answer. */
const CATCH_UP_WAIT_MS = 50_000;
const COMPARED_AT_ONCE = 32;

type Settings = Pick<MasterSettings, "cachedir" | "minion_data_cache" | "minion_data_cache_events"> &
  Partial<Pick<MasterSettings, "enforce_mine_cache" | "preserve_minion_cache">>;

interface Parts extends ShelfParts {
  sparing: Sparing;
  bus: Pick<Bus, "fire">;
}

export class MinionData {
  private readonly cache: SaltCache;
  private readonly sheets: Record<Sheet, { shelf: Shelf; mirror: Mirror }>;
  private catchingUp: PromiseWithResolvers<void> | undefined = Promise.withResolvers();
  private unwrittenBytes = 0;

  private constructor(
    private readonly context: Context,
    private readonly settings: Settings,
    private readonly parts: Parts,
    lastJobAt: number,
  ) {
    const { cachedir, minion_data_cache, enforce_mine_cache = false } = settings;
    this.cache = new SaltCache(context.io.files, cachedir);
    const open = (sheet: Sheet, enabled: boolean, fit: (id: string, values: Values) => Values) => {
      const shelf = new Shelf(context, parts, sheet, enabled);
      return { shelf, mirror: new Mirror(context, { ...parts, cache: this.cache, lastJobAt }, shelf, fit) };
    };
    this.sheets = {
      data: open("data", minion_data_cache, (id, values) => this.fit(id, values)),
      mine: open("mine", minion_data_cache || enforce_mine_cache, (_, values) => values),
    };
  }

  static async open(context: Context, settings: Settings, parts: Parts): Promise<MinionData> {
    const data = new MinionData(context, settings, parts, await timeOfLastJob(parts.store));
    parts.keys.onRevoked((id) => data.forget(id));
    return data;
  }

  /** Takes up what Salt's files have that is new, and from then on keeps them current for that release of Salt. */
  start(saltRelease: () => Promise<number | undefined>): void {
    const catchUp = async () => this.catchUp(await saltRelease()).then(() => false);
    this.context.life.pump("bringing the minions' data up to date", catchUp).wake();
  }

  /** Whoever must not miss what Salt knew waits for this. It fails if that takes long. */
  async caughtUp(): Promise<void> {
    const { promise } = this.catchingUp ?? {};
    if (promise) await within(this.context.io.clock, CATCH_UP_WAIT_MS, "end to the import of Salt's cache", promise);
  }

  watch(sheet: Sheet, changed: (change: Change) => void): void {
    this.sheets[sheet].shelf.watch(changed);
  }

  /** Notes the grains in a request for pillar, and the pillar that it gets; without one, the last stays. It never fails. */
  async note(id: string, request: Fields, pillar: Buffer | undefined): Promise<void> {
    const { io, warnings } = this.context;
    if (!this.settings.minion_data_cache || !this.parts.keys.has(id)) return;
    try {
      const grains = request.fields("grains")?.packed;
      if (!grains) return;
      if (this.unwrittenBytes > UNWRITTEN_BYTES_MAX) throw new Error("the store is behind");
      await within(io.clock, WRITE_WAIT_MS, "answer from the store", this.write(id, grains, pillar));
      if (!this.settings.minion_data_cache_events) return;
      this.parts.bus.fire(`minion/refresh/${id}`, pack({ "Minion data cache refresh": id }));
    } catch (error) {
      warnings.add("could not store a minion's grains", { id, cause: messageOf(error) });
    }
  }

  /** Resolves once the store and Salt's files have the change, and with it the grains by which Salt finds the minion. */
  async change(sheet: Sheet, id: string, edit: (values: Values) => Values): Promise<void> {
    await this.caughtUp();
    await this.sheets[sheet].shelf.update(id, edit);
    await Promise.all(Object.values(this.sheets).map(({ mirror }) => mirror.settle(id)));
  }

  /** The packed maps of those that have one, a page at a time, in the order of `ids`. */
  async *read(kind: Kind, ids: readonly string[], fields?: string[]): AsyncGenerator<StoredRecord[]> {
    for (let from = 0; from < ids.length; ) {
      const { records, read } = await this.page(kind, ids, from, fields);
      if (records.length > 0) yield records;
      from += read;
    }
  }

  /** One page of `read`, which leaves out the first `from` of the `ids`. */
  page(kind: Kind, ids: readonly string[], from: number, fields?: string[]): Promise<RecordsRead> {
    return this.sheets[kind === "mine" ? "mine" : "data"].shelf.page(kind, ids, from, fields);
  }

  private async write(id: string, grains: Buffer, pillar: Buffer | undefined): Promise<void> {
    const { shelf, mirror } = this.sheets.data;
    const values = this.fit(id, { grains, pillar });
    const bytes = (values.grains?.length ?? 0) + (values.pillar?.length ?? 0);
    mirror.heardFrom(id);
    this.unwrittenBytes += bytes;
    try {
      await (pillar ? shelf.put(id, values) : shelf.update(id, (last) => ({ ...values, pillar: last.pillar })));
    } finally {
      this.unwrittenBytes -= bytes;
    }
  }

  private fit(id: string, values: Values): Values {
    const bounded = (kind: DataKind, value = values[kind]): Buffer | undefined => {
      if (!value || value.length <= BYTES_MAX[kind]) return value;
      this.context.warnings.add("a minion's grains or pillar are too large to keep", { id, bytes: value.length });
      return undefined;
    };
    const grains = values.grains && new Fields(values.grains, "grains").rewrite([], { id });
    return { grains: bounded("grains", grains), pillar: bounded("pillar") };
  }

  private forget(id: string): void {
    const spared = this.settings.preserve_minion_cache || this.parts.sparing.of(id).data;
    for (const { shelf, mirror } of Object.values(this.sheets)) {
      mirror.heardFrom(id);
      shelf.revoke(id, spared);
    }
  }

  /** If it is cut short, the next start goes on. */
  private async catchUp(release: number | undefined): Promise<void> {
    const sheets = Object.values(this.sheets);
    for (const { shelf } of sheets) await shelf.load((id) => this.forget(id));
    const { present, written } = await this.cache.layouts(release);
    if (written && sheets.some(({ shelf }) => shelf.enabled)) await this.compareAll(present, written);
    if (this.context.life.stopping) return;
    for (const { mirror } of sheets) await mirror.begin(written);
    this.catchingUp?.resolve();
    this.catchingUp = undefined;
  }

  private async compareAll(present: Layout[], written: Layout): Promise<void> {
    const { life, log } = this.context;
    const ids = [...this.parts.keys.ids()];
    const taken = { data: 0, mine: 0 };
    for (let from = 0; from < ids.length && !life.stopping; from += COMPARED_AT_ONCE) {
      const sight = async (id: string) => [id, await this.sight(id, present)] as const;
      const sightings = new Map(await Promise.all(ids.slice(from, from + COMPARED_AT_ONCE).map(sight)));
      const comparing = Object.values(this.sheets).map(async ({ shelf, mirror }) => {
        const count = await mirror.compare(sightings, written);
        taken[shelf.sheet] += count;
      });
      await Promise.all(comparing);
    }
    if (taken.data + taken.mine === 0) return;
    log.info({ minions: taken.data, mines: taken.mine }, "imported Salt's minion data cache");
  }

  private sight(id: string, present: Layout[]): Promise<Sighting | undefined> {
    return this.cache.sight(id, present).catch((error) => {
      this.context.warnings.add("could not read Salt's cached data of a minion", { id, cause: messageOf(error) });
      return undefined;
    });
  }
}

/** It errs to later, and without a job to never, so that in doubt the store's data stays. */
async function timeOfLastJob(store: Store): Promise<number> {
  const [last] = await store.publishesAfter((await store.lastPublish()) - 1, 0, { items: 1, bytes: 1 });
  return last?.deadline ?? Number.POSITIVE_INFINITY;
}
