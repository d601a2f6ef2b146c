import type { HashType } from "../../../config/settings.ts";
import type { Io } from "../../../io/io.ts";
import { FileChanged } from "../backend.ts";
import { hashFile } from "../hash-file.ts";
import { Lru } from "../lru.ts";
import { Sharing } from "../sharing.ts";
import type { FoundFile } from "./file-roots.ts";
import { isSettled, stampOf } from "./stamps.ts";

const HASHES_MAX = 20_000;

/** Hex digests, remembered for as long as a file's stat stays the same. */
export class FileHashes {
  private readonly known = new Lru<string>(HASHES_MAX);
  private readonly hashing = new Sharing<string>();

  constructor(
    private readonly io: Pick<Io, "files" | "clock">,
    private readonly type: HashType,
  ) {}

  async of({ path, stat }: FoundFile): Promise<string> {
    const key = `${stampOf(stat)} ${path}`;
    const compute = async (): Promise<string> => {
      const settled = isSettled(stat, this.io.clock.now());
      const digest = await hashFile(this.io.files, path, this.type);
      if (digest === undefined) throw new FileChanged(`${path} was removed while it was being hashed`);
      if (settled) this.known.set(key, digest);
      return digest;
    };
    return this.known.get(key) ?? this.hashing.join(key, compute);
  }
}
