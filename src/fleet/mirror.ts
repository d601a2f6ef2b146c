/**
 * Keeps Salt's files in step with a shelf, for the bridge and for a return to stock. A receipt in the store says how
 * each minion's files were left, so a start can tell what Salt has changed since, and what a crash left unwritten.
 */
import { z } from "zod";
import type { Context } from "../flow/context.ts";
import { Gate } from "../flow/gate.ts";
import { KeyedTurns } from "../flow/keyed-turns.ts";
import type { Pump } from "../flow/pump.ts";
import { messageOf } from "../observe/message.ts";
import { allRecords } from "../store/all-records.ts";
import { pack, unpack } from "../wire/msgpack.ts";
import { isBlank, LAYOUTS, type Layout, type SaltCache, type Sighting, type Values } from "./salt-data-cache.ts";
import { type Shelf, type ShelfParts, UNKNOWN_DIGEST } from "./shelf.ts";

/** Files share the runtime's threads with RSA, so sign-ins wait behind no more than these. */
const WRITES_AT_ONCE = 8;
const VERSION = 1;

const Receipt = z.object({ layout: z.enum(LAYOUTS), stamp: z.array(z.number()), digest: z.number().nullish() });
type Receipt = z.infer<typeof Receipt>;

interface MirrorParts extends ShelfParts {
  cache: SaltCache;
  /** Stands in for the time of what an older Brine has stored. */
  lastJobAt: number;
}

export class Mirror {
  private readonly receipts: string;
  /** Only ids wait here. Their values are read from the store when their turn comes. */
  private readonly owed = new Set<string>();
  private readonly turns = new KeyedTurns();
  private readonly gate = new Gate(WRITES_AT_ONCE);
  private readonly writing: Pump;
  /** Those whose own word has come while Salt's files are still being looked at. */
  private fresh: Set<string> | undefined = new Set();
  private layout: Layout | undefined;

  constructor(
    private readonly context: Context,
    private readonly parts: MirrorParts,
    private readonly shelf: Shelf,
    /** Makes what Salt had fit to keep. It throws if that cannot be done. */
    private readonly fit: (id: string, values: Values) => Values,
  ) {
    const { life } = context;
    this.receipts = `salt ${shelf.sheet} files`;
    this.writing = life.pump("writing Salt's minion data cache", () => this.writeSome());
    life.drainUntil(() => life.restarting || this.writing.idle);
    shelf.watch(({ id }) => this.owe(id));
  }

  /** What Salt's files say of this minion no longer counts. */
  heardFrom(id: string): void {
    this.fresh?.add(id);
  }

  /** Takes up what Salt has changed, and notes what is yet to be written. Says how many it took up. */
  async compare(sightings: Map<string, Sighting | undefined>, written: Layout): Promise<number> {
    if (!this.shelf.enabled) return 0;
    const limits = { items: sightings.size, bytes: Number.MAX_SAFE_INTEGER };
    const found = new Map((await this.parts.store.records(this.receipts, [...sightings.keys()], limits)).records);
    const comparing = sightings.entries().map(async ([id, sighting]) => {
      const receipt = readReceipt(found.get(id));
      const isNews = sighting && (await this.isNews(id, sighting, receipt));
      const taken = isNews ? await this.takeUp(id, sighting) : undefined;
      const { layout, stamp, digest } = taken ?? receipt ?? {};
      const asLeft =
        layout === written && sighting?.layout === layout && `${stamp}` === `${sighting[this.shelf.sheet]}`;
      const stored = this.shelf.digestOf(id);
      if (!asLeft || (digest ?? undefined) !== stored) {
        if (stored !== undefined || receipt) this.owed.add(id);
      } else if (!this.fresh?.has(id)) {
        this.owed.delete(id);
      }
      return taken;
    });
    return (await Promise.all(comparing)).filter(Boolean).length;
  }

  /** Once every minion has been compared. Without a layout there is no Salt to write for. */
  async begin(layout: Layout | undefined): Promise<void> {
    const { store, keys } = this.parts;
    if (this.shelf.enabled) {
      for await (const page of allRecords(store, this.receipts)) {
        for (const [id] of page) if (!keys.has(id)) this.owed.add(id);
      }
    } else {
      await store.removeRecords(this.receipts);
    }
    this.layout = layout;
    this.fresh = undefined;
    if (layout) this.writing.wake();
    else this.owed.clear();
  }

  /** Resolves when the minion's files hold all that the shelf did at the call. Call it only after `begin`. */
  settle(id: string): Promise<void> {
    return this.turns.run(id, async () => {
      const { layout } = this;
      if (!layout || !this.owed.delete(id)) return;
      try {
        await this.sign(id, await this.gate.run(() => this.write(id, layout)));
      } catch (error) {
        this.owe(id);
        throw error;
      }
    });
  }

  private owe(id: string): void {
    if (this.fresh || this.layout) this.owed.add(id);
    if (this.layout) this.writing.wake();
  }

  private async writeSome(): Promise<boolean> {
    const ids = this.owed.values().take(WRITES_AT_ONCE).toArray();
    await Promise.all(ids.map((id) => this.settle(id)));
    return ids.length > 0;
  }

  private async write(id: string, layout: Layout): Promise<Receipt | undefined> {
    const { shelf, parts } = this;
    const digest = shelf.digestOf(id);
    const values = await shelf.get(id);
    // Data without a key has been spared, and so are its files.
    if (isBlank(values) || !parts.keys.has(id)) {
      if (isBlank(values)) await parts.cache.remove(shelf.sheet, id);
      if (!parts.keys.has(id)) await parts.cache.removeFolderIfEmpty(id);
      return undefined;
    }
    return { layout, stamp: await parts.cache.write(layout, shelf.sheet, id, values), digest };
  }

  /** If both the files and the store have changed since the receipt, the later counts. */
  private async isNews(id: string, sighting: Sighting, receipt: Receipt | undefined): Promise<boolean> {
    const changedAt = await this.changedBySalt(id, sighting, receipt);
    if (changedAt === 0) return false;
    const stored = this.shelf.digestOf(id);
    if (stored === undefined || (stored === receipt?.digest && stored !== UNKNOWN_DIGEST)) return true;
    return changedAt > ((await this.shelf.storedAt(id)) ?? this.parts.lastJobAt);
  }

  /** When Salt wrote or removed a file since Brine did, or 0. A power cut leaves a file, or its folder, older instead. */
  private async changedBySalt(id: string, sighting: Sighting, receipt: Receipt | undefined): Promise<number> {
    const { sheet } = this.shelf;
    const { layout, [sheet]: stamp } = sighting;
    if (receipt?.layout !== layout) {
      const latest = Math.max(0, ...stamp);
      return latest > Math.max(0, ...(receipt?.stamp ?? [])) ? latest : 0;
    }
    const changes = receipt.stamp.map(async (left, index) => {
      const found = stamp[index] ?? 0;
      if (found > 0 || left === 0) return found > left ? found : 0;
      const removedAt = await this.parts.cache.folderChangedAt(layout, sheet, id, index);
      return removedAt >= left ? removedAt : 0;
    });
    return Math.max(0, ...(await Promise.all(changes)));
  }

  private async takeUp(id: string, sighting: Sighting): Promise<Receipt | undefined> {
    const { shelf } = this;
    const { layout, [shelf.sheet]: stamp } = sighting;
    let values: Values;
    try {
      values = this.fit(id, await this.parts.cache.read(layout, shelf.sheet, id));
    } catch (error) {
      this.context.warnings.add("could not read Salt's cached data of a minion", { id, cause: messageOf(error) });
      return undefined;
    }
    if (this.fresh?.has(id)) return undefined;
    await shelf.put(id, values);
    return this.sign(id, { layout, stamp, digest: this.fresh?.has(id) ? UNKNOWN_DIGEST : shelf.digestOf(id) });
  }

  private async sign(id: string, receipt: Receipt | undefined): Promise<Receipt | undefined> {
    await this.parts.store.putRecords(this.receipts, [[id, receipt ? pack({ version: VERSION, ...receipt }) : null]]);
    return receipt;
  }
}

function readReceipt(record: Buffer | undefined): Receipt | undefined {
  if (!record) return undefined;
  const { version, ...receipt } = unpack(record) as { version: number };
  if (version > VERSION) throw new Error(`a newer Brine has noted Salt's files, in format ${version}`);
  return Receipt.parse(receipt);
}
