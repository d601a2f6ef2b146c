import { createHash } from "node:crypto";
import type { Files } from "../../io/io.ts";

/** Small enough that hashing one does not hold up the event loop. */
const CHUNK_BYTES = 512 * 1024;

/** The hex digest, or undefined if there is no such file. */
export async function hashFile(files: Files, path: string, type: string): Promise<string | undefined> {
  const hash = createHash(type);
  for (let offset = 0; ; offset += CHUNK_BYTES) {
    const chunk = await files.read(path, { offset, length: CHUNK_BYTES });
    if (!chunk) return undefined;
    hash.update(chunk);
    if (chunk.length < CHUNK_BYTES) return hash.digest("hex");
  }
}
