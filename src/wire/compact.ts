/**
 * A return of middling size is compressed once, where it enters the tree, and stays so in every store and on every link
 * above. That took two thirds off the cost of a state return. No msgpack map starts as a zstd frame does.
 */
import { constants, zstdDecompressSync } from "node:zlib";
import { messageOf } from "../observe/message.ts";
import { PeerError } from "./peer-error.ts";

const MAGIC = 0xfd2fb528;
/** A smaller one shares its page in the store, and a larger one would hold up the event loop. */
const BYTES = { min: 4096, max: 512 * 1024 };
const WINDOW_LOG_MAX = 20;

const viewOf = (bytes: Uint8Array): DataView => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

export const isCompact = (body: Uint8Array): boolean =>
  body[0] === (MAGIC & 0xff) && body.length > 8 && viewOf(body).getUint32(0, true) === MAGIC;

/** Gives `body` itself if there is too little to gain. */
export function compact(body: Buffer): Buffer {
  if (body.length < BYTES.min || body.length > BYTES.max) return body;
  const compressed = Bun.zstdCompressSync(body, { level: 1 });
  return compressed.length < 0.75 * body.length ? compressed : body;
}

/** It is read from the head of a single-segment frame, the only kind that `compact` makes. */
function declaredSize(body: Uint8Array): number {
  const view = viewOf(body);
  const descriptor = view.getUint8(4);
  if (descriptor === 0x60) return 256 + view.getUint16(5, true);
  return descriptor === 0xa0 ? view.getUint32(5, true) : 0;
}

/** The most that `expand` will allocate. It never throws. */
export const expansionOf = (body: Uint8Array): number =>
  isCompact(body) ? Math.min(declaredSize(body), BYTES.max) : 0;

/** Of a body in either form. */
export function expandedSize(body: Uint8Array): number {
  if (!isCompact(body)) return body.length;
  const size = declaredSize(body);
  if (!size || size > BYTES.max) throw new PeerError(`a compressed return is not one of up to ${BYTES.max} bytes`);
  if (body.length >= size) throw new PeerError("a compressed return is no smaller than what it holds");
  return size;
}

/** Takes a body in either form. */
export function expand(body: Uint8Array): Buffer {
  if (!isCompact(body)) return body as Buffer;
  const size = expandedSize(body);
  // `Bun.zstdDecompressSync` takes no limit, and further frames could follow the one whose size was checked.
  const params = { [constants.ZSTD_d_windowLogMax]: WINDOW_LOG_MAX };
  try {
    return zstdDecompressSync(body, { maxOutputLength: size, chunkSize: size + 1, params });
  } catch (error) {
    throw new PeerError(`a compressed return is damaged: ${messageOf(error)}`);
  }
}
