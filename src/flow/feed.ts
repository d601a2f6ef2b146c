/**
 * One stream for many connections. Each item is kept once, until the slowest reader has passed it or its lane is
 * full, and a reader is only a position. So a thousand stalled readers cost what one does, and slow nobody.
 */
import type { Clock } from "../io/io.ts";
import { ENTRY_BYTES, type Quota } from "./budget.ts";
import type { Connection } from "./connection.ts";
import { Fifo } from "./fifo.ts";

/** A write costs the kernel about 12 µs whatever its size, so small items are joined. */
const WRITE_BYTES = 32 * 1024;
/** Writes before the event loop gets its turn back. */
const WRITES_PER_TURN = 256;
/** One turn can push more than a socket holds. Were it all left to the turn's end, no reader could keep up. */
const UNOFFERED_BYTES_MAX = 64 * 1024;

export interface FeedReader<Item> {
  readonly connection: Connection;
  /**
   * Whether what waits in its connection need not be counted again. That holds if all readers are sent the same
   * bytes, and one that loses an item is closed.
   */
  readonly sharesBytes: boolean;
  /** The bytes for this reader, or undefined to pass the item over. */
  encode(item: Item): Buffer | undefined;
  /** The reader fell behind, and `count` items of the lane with this quota are gone. */
  lost(count: number, quota: Quota): void;
}

interface Entry<Item> {
  item: Item;
  bytes: number;
  /** Orders entries across lanes. */
  order: number;
}

interface Lane<Item> {
  quota: Quota;
  entries: Fifo<Entry<Item>>;
}

interface Position<Item> {
  lane: Lane<Item>;
  next: number;
}

export class Feed<Item> {
  private readonly lanes: Map<Quota, Lane<Item>>;
  private readonly readers = new Map<FeedReader<Item>, Position<Item>[]>();
  private pushed = 0;
  private unofferedBytes = 0;
  /** The readers that the current pass has yet to visit. */
  private pass: MapIterator<[FeedReader<Item>, Position<Item>[]]> | undefined;
  private passWanted = false;

  /** Each quota bounds one lane, so a flood in one evicts nothing from another. */
  constructor(
    private readonly clock: Clock,
    quotas: readonly Quota[],
  ) {
    this.lanes = new Map(quotas.map((quota) => [quota, { quota, entries: new Fifo() }]));
  }

  get readerCount(): number {
    return this.readers.size;
  }

  /** Whether every reader that can take bytes has been given all there are. */
  get flushed(): boolean {
    return !this.pass;
  }

  /** The reader gets what is pushed from now on. */
  add(reader: FeedReader<Item>): void {
    const positions = [...this.lanes.values()].map((lane) => ({ lane, next: lane.entries.end }));
    this.readers.set(reader, positions);
    reader.connection.collectOwed = () => this.settle(reader);
  }

  remove(reader: FeedReader<Item>): void {
    if (this.readers.delete(reader)) this.wake();
  }

  push(quota: Quota, item: Item, bytes: number): void {
    const lane = this.lanes.get(quota);
    if (!lane) throw new Error(`the feed has no lane "${quota.name}"`);
    const entry = { item, bytes: bytes + ENTRY_BYTES, order: this.pushed++ };
    while (lane.entries.length > 0 && quota.bytes + entry.bytes > quota.bytesMax) forgetOldest(lane);
    lane.entries.push(entry);
    quota.take(entry.bytes);
    this.wake();
    this.unofferedBytes += bytes;
    if (this.unofferedBytes >= UNOFFERED_BYTES_MAX && this.readers.size <= WRITES_PER_TURN) this.offerNow();
  }

  /** Call when a reader's connection has drained. */
  wake(): void {
    this.passWanted = true;
    if (this.pass) return;
    this.pass = this.readers.entries();
    this.clock.soon(() => {
      this.passWanted = false;
      this.continuePass();
    });
  }

  /** Leaves all that a reader is still owed with its connection, for a handover. It has been counted here. */
  private settle(reader: FeedReader<Item>): void {
    const positions = this.readers.get(reader) ?? [];
    skipLost(reader, positions);
    for (let entry = takeOldest(positions); entry; entry = takeOldest(positions)) {
      const encoded = reader.encode(entry.item);
      if (encoded) reader.connection.send(encoded, true);
    }
  }

  private offerNow(): void {
    this.unofferedBytes = 0;
    for (const [reader, positions] of this.readers) {
      reader.connection.retry();
      skipLost(reader, positions);
      while (writeNext(reader, positions));
    }
  }

  private continuePass(): void {
    this.unofferedBytes = 0;
    for (let writes = 0; writes < WRITES_PER_TURN; ) {
      const next = this.pass?.next().value;
      if (!next) {
        this.endPass();
        return;
      }
      const [reader, positions] = next;
      skipLost(reader, positions);
      const limit = writes + WRITES_PER_TURN;
      while (writes < limit && writeNext(reader, positions)) writes++;
      if (writes === limit) this.passWanted = true;
    }
    this.clock.soon(() => this.continuePass());
  }

  private endPass(): void {
    for (const [index, lane] of [...this.lanes.values()].entries()) {
      let slowest = lane.entries.end;
      for (const positions of this.readers.values()) slowest = Math.min(slowest, positions[index]?.next ?? slowest);
      while (lane.entries.first < slowest) forgetOldest(lane);
    }
    this.pass = undefined;
    if (this.passWanted) this.wake();
  }
}

function forgetOldest<Item>({ entries, quota }: Lane<Item>): void {
  quota.give(entries.shift()?.bytes ?? 0);
}

function skipLost<Item>(reader: FeedReader<Item>, positions: Position<Item>[]): void {
  for (const position of positions) {
    const count = position.lane.entries.first - position.next;
    if (count <= 0) continue;
    position.next += count;
    reader.lost(count, position.lane.quota);
  }
}

function takeOldest<Item>(positions: Position<Item>[]): Entry<Item> | undefined {
  let oldest: Entry<Item> | undefined;
  let from: Position<Item> | undefined;
  for (const position of positions) {
    const entry = position.lane.entries.at(position.next);
    if (!entry || (oldest && oldest.order < entry.order)) continue;
    oldest = entry;
    from = position;
  }
  if (from) from.next++;
  return oldest;
}

/** Returns whether there was anything that could be written. */
function writeNext<Item>(reader: FeedReader<Item>, positions: Position<Item>[]): boolean {
  const { connection } = reader;
  if (!connection.open || connection.congested) return false;
  const small: Buffer[] = [];
  let large: Buffer | undefined;
  for (let bytes = 0; bytes < WRITE_BYTES; ) {
    const entry = takeOldest(positions);
    if (!entry) break;
    const encoded = reader.encode(entry.item);
    if (!encoded) continue;
    if (encoded.length >= WRITE_BYTES) large = encoded;
    else small.push(encoded);
    bytes += encoded.length;
  }
  if (small.length > 0) connection.send(small.length === 1 ? (small[0] as Buffer) : Buffer.concat(small));
  if (large) connection.send(large, reader.sharesBytes);
  return small.length > 0 || large !== undefined;
}
