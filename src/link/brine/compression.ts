/** Each chunk is compressed alone, so neither end does more than 64 KiB of it at once, or keeps anything between chunks. */

import { constants, zstdDecompressSync } from "node:zlib";
import { messageOf } from "../../observe/message.ts";
import { lengthOf } from "../../wire/parts.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Compression, Greeting } from "./messages.ts";
import { CHUNK_BYTES } from "./sizes.ts";

const WORTH_TRYING_BYTES = 1024;
/** On state results, level 3 saved 8% more for 55% more time. */
const OPTIONS = { level: 1 };
/** `Bun.zstdDecompressSync` takes no limit. These bound the result, and what a frame's header can make zstd reserve. */
const LIMITS = { maxOutputLength: CHUNK_BYTES, params: { [constants.ZSTD_d_windowLogMax]: 17 } };

export function agreedCompression(...greetings: Greeting[]): Compression {
  const wishes = greetings.map(({ version, zstd }) => (version >= 3 && zstd) || "never");
  if (wishes.includes("never")) return "never";
  return wishes.includes("always") ? "always" : "auto";
}

/** Undefined if that gains too little to be worth the peer's time. */
export function compress(parts: Buffer[]): Buffer | undefined {
  const bytes = lengthOf(parts);
  if (bytes < WORTH_TRYING_BYTES) return undefined;
  const compressed = Bun.zstdCompressSync(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts), OPTIONS);
  return compressed.length < 0.9 * bytes ? compressed : undefined;
}

export function decompress(compressed: Buffer): Buffer {
  try {
    return zstdDecompressSync(compressed, LIMITS);
  } catch (error) {
    throw new PeerError(`a compressed chunk is not zstd for up to ${CHUNK_BYTES} bytes: ${messageOf(error)}`);
  }
}
