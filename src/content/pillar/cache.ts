/** `pillar_cache`: each minion's pillar by environment, for `pillar_cache_ttl`. A cache that fails only misses. */
import { z } from "zod";
import type { PillarSettings } from "../../config/site/pillar.ts";
import type { Context } from "../../flow/context.ts";
import { within } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import { allRecords } from "../../store/all-records.ts";
import type { Store } from "../../store/store.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import type { PillarRequest } from "./request.ts";

export const CACHE_RECORDS = "pillar cache";
const VERSION = 1;
/** A minion chooses its environments, so it could name any number. */
const ENTRIES_MAX = 4;
const PILLAR_BYTES_MAX = 1024 * 1024;
/** Of `brine.memory`, and on top of it. */
const MEMORY_SHARE = 1 / 4;
const DROPS_AT_ONCE = 500;
const STORE_WAIT_MS = 5000;
const ONE = { items: 1, bytes: PILLAR_BYTES_MAX };

const Environment = z.string().nullable();
const Entry = z.object({ saltenv: Environment, pillarenv: Environment, at: z.number(), pillar: z.instanceof(Buffer) });
const Cached = z.object({ version: z.literal(VERSION), entries: z.array(Entry) });
type Entry = z.infer<typeof Entry>;

interface Backend {
  get(id: string): Promise<Buffer | undefined>;
  set(id: string, value: Buffer | null): Promise<void>;
}

const onDisk = (store: Store): Backend => ({
  get: async (id) => (await store.records(CACHE_RECORDS, [id], ONE)).records[0]?.[1],
  set: (id, value) => store.putRecords(CACHE_RECORDS, [[id, value]]),
});

/** What was written longest ago makes room. */
function inMemory(bytesMax: number): Backend {
  const values = new Map<string, Buffer>();
  let bytes = 0;
  const remove = (id: string): void => {
    bytes -= values.get(id)?.length ?? 0;
    values.delete(id);
  };
  return {
    get: async (id) => values.get(id),
    async set(id, value) {
      remove(id);
      if (!value) return;
      values.set(id, value);
      bytes += value.length;
      for (const oldest of values.keys()) {
        if (bytes <= bytesMax) break;
        remove(oldest);
      }
    },
  };
}

const isFor = (entry: Entry, { saltenv, pillarenv }: PillarRequest): boolean =>
  entry.saltenv === saltenv && entry.pillarenv === pillarenv;

export class PillarCache {
  private readonly backend: Backend;
  /** By minion, the requests that are being answered. A drop forgets them, so that none brings back what it dropped. */
  private readonly open = new Map<string, Set<PillarRequest>>();

  constructor(
    private readonly context: Context,
    private readonly settings: Pick<PillarSettings, "pillar_cache_ttl" | "pillar_cache_backend">,
    private readonly store: Store,
  ) {
    const memory = settings.pillar_cache_backend === "memory";
    this.backend = memory ? inMemory(context.budget.bytesMax * MEMORY_SHARE) : onDisk(store);
  }

  /** `put` keeps a pillar only while this is held. */
  begin(request: PillarRequest): Disposable {
    const { id } = request;
    const requests = this.open.getOrInsert(id, new Set()).add(request);
    return {
      [Symbol.dispose]: () => {
        requests.delete(request);
        if (this.open.get(id)?.size === 0) this.open.delete(id);
      },
    };
  }

  async get(request: PillarRequest): Promise<Buffer | undefined> {
    return (await this.entries(request.id)).find((entry) => isFor(entry, request))?.pillar;
  }

  async put(request: PillarRequest, pillar: Buffer): Promise<void> {
    const { id, saltenv, pillarenv } = request;
    if (pillar.length > PILLAR_BYTES_MAX) return this.context.warnings.add("a pillar is too large to cache", { id });
    const others = (await this.entries(id)).filter((entry) => !isFor(entry, request));
    if (!this.open.get(id)?.has(request)) return;
    const entries = [{ saltenv, pillarenv, at: this.context.io.clock.now(), pillar }, ...others].slice(0, ENTRIES_MAX);
    await this.tolerating(this.backend.set(id, pack({ version: VERSION, entries })));
  }

  async drop(id: string): Promise<void> {
    await this.tolerating(this.remove(id));
  }

  /** Unlike the rest, this throws if the store fails. */
  async dropAll(ids: string[]): Promise<void> {
    for (let from = 0; from < ids.length; from += DROPS_AT_ONCE) {
      await Promise.all(ids.slice(from, from + DROPS_AT_ONCE).map((id) => this.remove(id)));
    }
  }

  /** Drops what is stored for keys that went while the daemon was stopped. */
  async sweep(isAccepted: (id: string) => boolean): Promise<void> {
    for await (const page of allRecords(this.store, CACHE_RECORDS)) {
      await this.dropAll(page.map(([id]) => id).filter((id) => !isAccepted(id)));
    }
  }

  private remove(id: string): Promise<void> {
    this.open.delete(id);
    return this.backend.set(id, null);
  }

  /** Those that are still good. A record of another version is compiled afresh and replaced. */
  private async entries(id: string): Promise<Entry[]> {
    const record = await this.tolerating(this.backend.get(id));
    const entries = (record && Cached.safeParse(unpack(record)).data?.entries) ?? [];
    const now = this.context.io.clock.now();
    return entries.filter(({ at }) => at <= now && now < at + 1000 * this.settings.pillar_cache_ttl);
  }

  private tolerating<Result>(work: Promise<Result>): Promise<Result | undefined> {
    return within(this.context.io.clock, STORE_WAIT_MS, "answer from the store", work).catch((error) => {
      this.context.warnings.add("could not use the pillar cache", { cause: messageOf(error) });
      return undefined;
    });
  }
}
