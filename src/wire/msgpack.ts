/** Values that Brine itself builds or reads. What it only relays stays bytes: see `fields.ts`. */
import { addExtension, Packr } from "msgpackr";
import { PeerError } from "./peer-error.ts";
import { countValues, EXT_CONSTANT, EXT_DATETIME } from "./scan.ts";
import { type Packable, Writer } from "./writer.ts";

/** A megabyte of empty maps decodes to fifty, so a byte limit alone is no bound. */
const DECODED_VALUES_MAX = 1_000_000;
const SHARED_BUFFER_BYTES_MAX = 2 * 1024 * 1024;

const packr = new Packr({
  useRecords: false,
  encodeUndefinedAsNil: true,
  variableMapSize: true,
  // A number where that is exact, else a bigint. msgpackr's types omit this mode.
  int64AsType: "auto" as "bigint",
});

// Stock Salt shows an extension that it has no use for as its payload, and so does Brine.
for (const type of [EXT_DATETIME, EXT_CONSTANT]) {
  addExtension({ type, unpack: (payload: Uint8Array) => Buffer.from(payload).toString() });
}

/** The result is a copy: msgpackr packs into one shared buffer, which a kept slice would pin and which never shrinks. */
export function packWith(packer: Packr, value: unknown): Buffer {
  const packed = Buffer.from(packer.pack(value));
  if (packed.length > SHARED_BUFFER_BYTES_MAX) packer.useBuffer(Buffer.allocUnsafeSlow(8192));
  return packed;
}

export const pack = (value: unknown): Buffer => packWith(packr, value);

/** Integers past 32 bits, which msgpackr would write as floats. */
export function packInteger(value: number): Buffer {
  return pack(BigInt(value));
}

/** Text that is not UTF-8 is mangled here, so read ciphertext and payloads through `Fields`. */
export function unpack(bytes: Buffer): unknown {
  if (countValues(bytes) > DECODED_VALUES_MAX) throw new PeerError(`over ${DECODED_VALUES_MAX} values to decode`);
  try {
    return packr.unpack(bytes);
  } catch (error) {
    throw new PeerError(`msgpack that cannot be decoded: ${(error as Error).message}`);
  }
}

export const NIL = pack(null);

const writer = new Writer();

/** The bytes as one bin value. */
export function packBytes(bytes: Uint8Array): Buffer {
  return writer.begin().binHead(bytes.length).bytes(bytes).finish();
}

export const mapHead = (count: number): Buffer => writer.begin().mapHead(count).finish();
export const arrayHead = (count: number): Buffer => writer.begin().arrayHead(count).finish();
export const binHead = (size: number): Buffer => writer.begin().binHead(size).finish();

/** An array of values that are already packed. */
export function spliceArray(values: readonly Uint8Array[]): Buffer {
  writer.begin().arrayHead(values.length);
  for (const value of values) writer.bytes(value);
  return writer.finish();
}

/** A map of values that are already packed. */
export function spliceMap(given: Iterable<readonly [key: string, value: Packable]>): Buffer {
  const entries = [...given];
  writer.begin().mapHead(entries.length);
  for (const [key, value] of entries) writer.text(key).value(value);
  return writer.finish();
}

/** A map of plain `values`, followed by `packed` ones. */
export function packMap(values: Record<string, unknown>, packed: Record<string, Uint8Array>): Buffer {
  const [plain, spliced] = [Object.entries(values), Object.entries(packed)];
  writer.begin().mapHead(plain.length + spliced.length);
  for (const [key, value] of plain) writer.text(key).value(typeof value === "string" ? value : packr.pack(value));
  for (const [key, value] of spliced) writer.text(key).bytes(value);
  return writer.finish();
}
