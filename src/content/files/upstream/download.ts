import { createHash } from "node:crypto";
import type { Clock } from "../../../io/io.ts";
import { messageOf } from "../../../observe/message.ts";
import { FileChanged, type Hash } from "../backend.ts";
import type { DiskCache } from "./disk-cache.ts";

/** Minions are not kept waiting for longer, or they would give up on a large file. */
const WHOLE_WITHIN_MS = 10_000;

export class CannotCache extends Error {}

export interface Source {
  /** Of its entry in the cache. */
  name: string;
  path: string;
  hash: Hash;
  size: number | undefined;
  fetch(offset: number): Promise<Buffer>;
}

/** One file on its way into the cache. A slow one may be read as it comes, but its end only once its hash is right. */
export class Download {
  /** Settles when the entry is whole, or gone. */
  readonly ended: Promise<void>;
  /** The entry has this name until it is whole. */
  private readonly draft: string;
  private whole = false;
  private readableBytes = 0;
  private progress = Promise.withResolvers<void>();

  constructor(
    private readonly clock: Clock,
    private readonly cache: DiskCache,
    private readonly source: Source,
  ) {
    this.draft = `${source.name}.part`;
    cache.pinned.add(this.draft);
    this.ended = this.run()
      .catch(async (error) => {
        await cache.remove(this.draft).catch(() => {});
        throw error;
      })
      .finally(() => cache.pinned.delete(this.draft));
  }

  async read(offset: number, length: number): Promise<Buffer> {
    while (!this.whole) {
      const readable = Math.min(length, this.readableBytes - offset);
      const early = readable > 0 ? await this.cache.read(this.draft, { offset, length: readable }) : undefined;
      if (early?.length) return early;
      await Promise.race([this.ended, this.progress.promise]);
    }
    const data = await this.cache.read(this.source.name, { offset, length });
    if (!data) throw new CannotCache("it was pushed out of the cache at once");
    return data;
  }

  private async run(): Promise<void> {
    const { name, path, hash, size = 0 } = this.source;
    const slowAt = this.clock.steady() + WHOLE_WITHIN_MS;
    const digest = createHash(hash.hash_type);
    await caching(() => this.cache.checkSize(size));
    for (let offset = 0, isRight = false; !isRight; ) {
      const data = await this.source.fetch(offset);
      isRight = digest.update(data).copy().digest("hex") === hash.hsum;
      if (data.length === 0 && !isRight) throw new FileChanged(`${path} on the master above does not match its hash`);
      await caching(() => this.cache.writeFrom(this.draft, offset, data));
      if (this.clock.steady() >= slowAt) this.release(offset);
      offset += data.length;
    }
    await caching(() => this.cache.rename(this.draft, name));
    this.whole = true;
  }

  private release(bytes: number): void {
    this.readableBytes = bytes;
    this.progress.resolve();
    this.progress = Promise.withResolvers();
  }
}

async function caching(step: () => unknown): Promise<void> {
  try {
    await step();
  } catch (error) {
    throw new CannotCache(messageOf(error));
  }
}
