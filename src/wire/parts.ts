/** Large payloads are passed by reference, or copied a slice at a time. A fresh copy of 50 MB stalls a thread for 40 ms. */
import { arrayHead, binHead, mapHead, pack } from "./msgpack.ts";

/** A payload above this is large. */
export const LARGE_BYTES = 1024 * 1024;

export const lengthOf = (parts: readonly Uint8Array[]): number => parts.reduce((sum, { length }) => sum + length, 0);

/** Work that yields after each slice, so that its caller can let others in. */
export type Sliced<Result> = Generator<void, Result>;

export function* slicesOf(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at < bytes.length; at += LARGE_BYTES) yield bytes.subarray(at, at + LARGE_BYTES);
}

export function* joinInSlices(parts: readonly Buffer[]): Sliced<Buffer> {
  const joined = Buffer.allocUnsafeSlow(lengthOf(parts));
  let at = 0;
  for (const slice of parts.values().flatMap(slicesOf)) {
    at += slice.copy(joined, at);
    if (at % LARGE_BYTES < slice.length) yield;
  }
  return joined;
}

function holdsLarge(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (value instanceof Uint8Array) return value.length > LARGE_BYTES;
  return (Array.isArray(value) ? value : Object.values(value)).some(holdsLarge);
}

/** Joined, these unpack as `value`. A large Buffer in its arrays and plain objects is one of them, not a copy. */
export function packInParts(value: unknown): Buffer[] {
  if (!holdsLarge(value)) return [pack(value)];
  if (value instanceof Uint8Array) {
    return [binHead(value.length), Buffer.from(value.buffer, value.byteOffset, value.length)];
  }
  if (Array.isArray(value)) return [arrayHead(value.length), ...value.flatMap(packInParts)];
  const entries = Object.entries(value as object);
  return [mapHead(entries.length), ...entries.flat().flatMap(packInParts)];
}

/** Like `withLength`. Only the first part is copied, and that is never a large payload. */
export function withLengthInParts(parts: readonly Buffer[]): Buffer[] {
  const length = Buffer.allocUnsafe(4);
  length.writeUInt32BE(lengthOf(parts));
  return [Buffer.concat([length, ...parts.slice(0, 1)]), ...parts.slice(1)];
}
