/** The contents of the master's files, by hash. Each is fetched once, however many ask and whatever it is called. */
import type { Context } from "../../../flow/context.ts";
import { Fields, kindOf } from "../../../wire/fields.ts";
import { pack } from "../../../wire/msgpack.ts";
import { FileChanged, type Hash } from "../backend.ts";
import { hashFile } from "../hash-file.ts";
import { Lru } from "../lru.ts";
import { Sharing } from "../sharing.ts";
import { NOT_CACHED, REPLY_MS_MAX, type UpstreamParts } from "./answers.ts";
import { entryName } from "./disk-cache.ts";
import { CannotCache, Download, type Source } from "./download.ts";

const VERDICTS_MAX = 20_000;
/** Two files can be made to share one of these, so a file in one environment could pose as one in another. */
const WEAK_HASHES = ["md5", "sha1"];
const UNCACHED_FOR_MS = 600_000;

export interface Version {
  saltenv: string;
  path: string;
  hash: Hash;
  /** Not every backend tells. */
  size: number | undefined;
  /** Asks the master. */
  isCurrent(): Promise<boolean>;
}

export class Contents {
  downloadCount = 0;
  private readonly downloads = new Map<string, Download>();
  /** Entries that this process has seen to match their hash. */
  private readonly intact = new Lru<true>(VERDICTS_MAX);
  /** Steady times until which files that did not fit are only passed on. */
  private readonly uncachedUntil = new Lru<number>(VERDICTS_MAX);
  private readonly checks = new Sharing<boolean>();
  private readonly fetches = new Sharing<Buffer>();

  constructor(
    private readonly context: Pick<Context, "io" | "warnings">,
    private readonly parts: UpstreamParts,
  ) {}

  async read(version: Version, offset: number, length: number): Promise<Buffer> {
    const { io, warnings } = this.context;
    const source = this.sourceOf(version);
    const cached = (await this.isCached(source)) && (await this.parts.cache.read(source.name, { offset, length }));
    if (cached) return cached;
    try {
      if (io.clock.steady() >= (this.uncachedUntil.get(source.name) ?? Number.NEGATIVE_INFINITY)) {
        return await this.download(source).read(offset, length);
      }
    } catch (error) {
      if (!(error instanceof CannotCache)) throw error;
      this.uncachedUntil.set(source.name, io.clock.steady() + UNCACHED_FOR_MS);
      warnings.add(NOT_CACHED, { path: version.path, cause: error.message });
    }
    const data = await source.fetch(offset);
    if (data.length > 0 || (await version.isCurrent())) return data.subarray(0, length);
    throw new FileChanged(`${version.path} changed on the master above while it was being passed on`);
  }

  private sourceOf({ saltenv, path, hash, size }: Version): Source {
    const place = WEAK_HASHES.includes(hash.hash_type) ? [saltenv, path] : [];
    const name = entryName(hash.hash_type, hash.hsum, ...place);
    const fetch = (offset: number) => this.fetches.join(`${name} ${offset}`, () => this.fetch(saltenv, path, offset));
    return { name, path, hash, size, fetch };
  }

  private async isCached({ name, hash }: Source): Promise<boolean> {
    const { cache } = this.parts;
    if (this.downloads.has(name)) return false;
    if (this.intact.get(name)) return true;
    return this.checks.join(name, async () => {
      const isIntact = (await hashFile(this.context.io.files, cache.pathOf(name), hash.hash_type)) === hash.hsum;
      if (isIntact) this.intact.set(name, true);
      return isIntact;
    });
  }

  private download(source: Source): Download {
    const { cache } = this.parts;
    return this.downloads.getOrInsertComputed(source.name, (name) => {
      this.downloadCount++;
      this.intact.delete(name);
      const download = new Download(this.context.io.clock, cache, source);
      // Its readers are told of a failure.
      download.ended
        .then(() => this.intact.set(name, true))
        .catch(() => {})
        .finally(() => this.downloads.delete(name));
      return download;
    });
  }

  private async fetch(saltenv: string, path: string, offset: number): Promise<Buffer> {
    const load = pack({ cmd: "_serve_file", saltenv, path, loc: BigInt(offset) });
    const packed = await this.parts.masters.ask(load, REPLY_MS_MAX);
    const reply = kindOf(packed) === "map" ? new Fields(packed, "a chunk") : undefined;
    const data = reply?.bytes("data");
    if (!data) throw new Error("the master above has no proper answer to _serve_file; see its log");
    if (!reply?.text("dest")) throw new FileChanged(`${path} is no longer on the master above`);
    return data;
  }
}
