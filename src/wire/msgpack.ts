/** Values that Brine itself builds or reads. What it only relays stays bytes: see `fields.ts`. */
import { addExtension, Packr } from "msgpackr";
import { PeerError } from "./peer-error.ts";
import { countValues, EXT_CONSTANT, EXT_DATETIME } from "./scan.ts";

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

function containerHead(fixMarker: number, wideMarker: number, count: number): Buffer {
  if (count < 16) return Buffer.of(fixMarker | count);
  const head = Buffer.of(wideMarker, 0, 0, 0, 0);
  head.writeUInt32BE(count, 1);
  return head;
}

/** The parts, joined as one bin value. */
export function packBytes(...parts: Uint8Array[]): Buffer {
  const packed = Buffer.concat([Buffer.of(0xc6, 0, 0, 0, 0), ...parts]);
  packed.writeUInt32BE(packed.length - 5, 1);
  return packed;
}

export const mapHead = (count: number): Buffer => containerHead(0x80, 0xdf, count);

/** An array of values that are already packed. */
export function spliceArray(values: readonly Uint8Array[]): Buffer {
  return Buffer.concat([containerHead(0x90, 0xdd, values.length), ...values]);
}

/** A map of values that are already packed. */
export function spliceMap(entries: Iterable<readonly [key: string, value: Uint8Array]>): Buffer {
  const parts: Uint8Array[] = [];
  for (const [key, value] of entries) parts.push(packr.pack(key), value);
  return Buffer.concat([mapHead(parts.length / 2), ...parts]);
}

/** A map of plain `values`, followed by `packed` ones. */
export function packMap(values: Record<string, unknown>, packed: Record<string, Uint8Array>): Buffer {
  const plain = Object.entries(values).map(([key, value]) => [key, packr.pack(value)] as const);
  return spliceMap([...plain, ...Object.entries(packed)]);
}
