/**
 * Keeps Salt's files in step with a shelf, for the bridge and for a return to stock. A receipt in the store says how
 * each minion's files were left, so a start can tell what Salt has changed since, and what a crash left unwritten.
 */
import { z } from "zod";
import type { Context } from "../flow/context.ts";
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

export class Mirror {
  private readonly receipts: string;
  /** Only ids wait here. Their values are read from the store when their turn comes. */
  private readonly owed = new Set<string>();
  private readonly turns = new KeyedTurns();
  private readonly writing: Pump;
  /** Those whose own word has come while Salt's files are still being looked at. */
  private fresh: Set<string> | undefined = new Set();
  private layout: Layout | undefined;

  constructor(
    private readonly context: Context,
    private readonly parts: ShelfParts & { cache: SaltCache },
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
      const taken = sighting && this.isSalts(id, sighting, receipt) ? await this.takeUp(id, sighting) : undefined;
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
      if (!this.layout || !this.owed.delete(id)) return;
      try {
        await this.write(id, this.layout);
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

  private async write(id: string, layout: Layout): Promise<void> {
    const { shelf, parts } = this;
    const digest = shelf.digestOf(id);
    const values = await shelf.get(id);
    // Data without a key has been spared, and so are its files.
    if (isBlank(values) || !parts.keys.has(id)) {
      if (isBlank(values)) await parts.cache.remove(shelf.sheet, id);
      if (!parts.keys.has(id)) await parts.cache.removeFolderIfEmpty(id);
      return parts.store.putRecords(this.receipts, [[id, null]]);
    }
    await this.sign(id, { layout, stamp: await parts.cache.write(layout, shelf.sheet, id, values), digest });
  }

  /** Whether Salt has written or removed a file since Brine did. One that has grown older was lost in a power cut. */
  private isSalts(id: string, sighting: Sighting, receipt: Receipt | undefined): boolean {
    const stamp = sighting[this.shelf.sheet];
    if (!receipt) return stamp.some(Boolean) && this.shelf.digestOf(id) !== UNKNOWN_DIGEST;
    if (receipt.layout !== sighting.layout) return Math.max(...stamp) > Math.max(...receipt.stamp);
    return receipt.stamp.some((left, index) => (stamp[index] ?? 0) > left || (left > 0 && !stamp[index]));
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

  private async sign(id: string, receipt: Receipt): Promise<Receipt> {
    await this.parts.store.putRecords(this.receipts, [[id, pack({ version: VERSION, ...receipt })]]);
    return receipt;
  }
}

function readReceipt(record: Buffer | undefined): Receipt | undefined {
  if (!record) return undefined;
  const { version, ...receipt } = unpack(record) as { version: number };
  if (version > VERSION) throw new Error(`a newer Brine has noted Salt's files, in format ${version}`);
  return Receipt.parse(receipt);
}
