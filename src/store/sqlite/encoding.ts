/**
 * Plain values as one buffer, for the trip between the event loop and the store's thread. That is far cheaper than cloned
 * objects, and takes a third of the time of msgpackr, which compiles a reader for each kind of record in each message.
 */
import { Writer } from "../../wire/writer.ts";

const TAG = { constant: 0, number: 1, text: 2, bytes: 3, array: 4, newRecord: 5, record: 6, asBefore: 7 } as const;
const CONSTANTS: readonly unknown[] = [undefined, null, false, true, 0];

/** The keys of a kind of record, and their values in the latest one. Neighbours share a jid, which is sent once. */
interface Shape {
  keys: string[];
  latest: unknown[];
}

const writer = new Writer();
const float = Buffer.alloc(8);

function write(value: unknown, shapes: Shape[]): void {
  if (typeof value === "string") {
    const start = writer.head(TAG.text, 4, 0).length;
    writer.utf8(value).closeBin(start);
  } else if (typeof value === "number" && value !== 0) {
    writer.unsigned(1, TAG.number).bytes(float, 0, float.writeDoubleBE(value));
  } else if (typeof value !== "object" || value === null) {
    writer.head(TAG.constant, 1, CONSTANTS.indexOf(value));
  } else if (value instanceof Uint8Array) {
    writer.head(TAG.bytes, 4, value.length).bytes(value);
  } else if (Array.isArray(value)) {
    writer.head(TAG.array, 4, value.length);
    for (const item of value) write(item, shapes);
  } else {
    writeRecord(value as Record<string, unknown>, shapes);
  }
}

function writeRecord(record: Record<string, unknown>, shapes: Shape[]): void {
  const keys = Object.keys(record);
  let index = shapes.length - 1;
  while (index >= 0 && !sameKeys((shapes[index] as Shape).keys, keys)) index--;
  if (index >= 0) {
    writer.head(TAG.record, 4, index);
  } else {
    index = shapes.push({ keys, latest: [] }) - 1;
    writer.unsigned(1, TAG.newRecord);
    write(keys, shapes);
  }
  const { latest } = shapes[index] as Shape;
  for (let at = 0; at < keys.length; at++) {
    const value = record[keys[at] as string];
    if (typeof value === "string" && value === latest[at]) writer.unsigned(1, TAG.asBefore);
    else write(value, shapes);
    latest[at] = value;
  }
}

function sameKeys(a: string[], b: string[]): boolean {
  let same = 0;
  while (same < a.length && a[same] === b[same]) same++;
  return same === a.length && same === b.length;
}

export function encode(value: unknown): Uint8Array {
  writer.begin();
  write(value, []);
  return writer.finish();
}

class Reader {
  private at = 0;
  private readonly shapes: Shape[] = [];

  constructor(private readonly bytes: Buffer) {}

  read(before?: unknown): unknown {
    const { bytes } = this;
    const tag = bytes[this.at++];
    if (tag === TAG.asBefore) return before;
    if (tag === TAG.constant) return CONSTANTS[bytes[this.at++] as number];
    if (tag === TAG.number) return bytes.readDoubleBE(this.pass(8));
    if (tag === TAG.newRecord)
      return this.readRecord(this.shapes.push({ keys: this.read() as string[], latest: [] }) - 1);
    const size = bytes.readUInt32BE(this.pass(4));
    if (tag === TAG.record) return this.readRecord(size);
    if (tag === TAG.text) return bytes.toString("utf8", this.pass(size), this.at);
    if (tag === TAG.bytes) return bytes.subarray(this.pass(size), this.at);
    const items: unknown[] = [];
    while (items.length < size) items.push(this.read());
    return items;
  }

  private readRecord(index: number): object {
    const { keys, latest } = this.shapes[index] as Shape;
    const record: Record<string, unknown> = {};
    for (let at = 0; at < keys.length; at++) {
      latest[at] = this.read(latest[at]);
      record[keys[at] as string] = latest[at];
    }
    return record;
  }

  /** Gives where the bytes that it passes began. */
  private pass(count: number): number {
    this.at += count;
    return this.at - count;
  }
}

export function decode<Value>(bytes: Uint8Array): Value {
  return new Reader(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)).read() as Value;
}
