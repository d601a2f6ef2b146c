import { createHash } from "node:crypto";
import type { HashType } from "../../config/settings.ts";
import type { Io } from "../../io/io.ts";
import type { FoundFile } from "./file-roots.ts";
import { SharedResults } from "./shared-results.ts";

const HASHES_MAX = 20_000;
/** Small enough that hashing one does not hold up the event loop. */
const CHUNK_BYTES = 512 * 1024;
/** File times are coarse, so a file that has only just changed can change again and look the same. */
const SETTLED_AFTER_MS = 2_000;

/** Hex digests, remembered for as long as a file's stat stays the same. */
export class FileHashes {
  private readonly known: SharedResults<string>;

  constructor(
    private readonly io: Pick<Io, "files" | "clock">,
    private readonly type: HashType,
  ) {
    this.known = new SharedResults(io.clock, HASHES_MAX);
  }

  of(file: FoundFile): Promise<string> {
    const { dev, ino, size, mtimeMs, ctimeMs } = file.stat;
    const keepMs = this.io.clock.now() - ctimeMs < SETTLED_AFTER_MS ? 0 : Number.POSITIVE_INFINITY;
    return this.known.get([file.path, dev, ino, size, mtimeMs, ctimeMs].join(), keepMs, () => this.compute(file));
  }

  private async compute({ path, stat }: FoundFile): Promise<string> {
    const hash = createHash(this.type);
    for (let offset = 0; offset < stat.size; offset += CHUNK_BYTES) {
      const chunk = await this.io.files.read(path, { offset, length: CHUNK_BYTES });
      if (!chunk) throw new Error(`${path} was removed while it was being hashed`);
      hash.update(chunk);
    }
    return hash.digest("hex");
  }
}
