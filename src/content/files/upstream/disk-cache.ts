/**
 * What a relay has from its masters, within a limit on disk. The folder holds `format`, which is a number, and
 * `entries`, whose files are named by the SHA-256 of their keys. Nothing is synced, so readers check what they read.
 */
import { createHash } from "node:crypto";
import { join } from "node:path";
import type { Files } from "../../../io/io.ts";

const FORMAT = 1;
/** The least that a file takes on disk. */
const BLOCK_BYTES = 4096;

export const entryName = (...key: string[]): string => createHash("sha256").update(JSON.stringify(key)).digest("hex");

export class DiskCache {
  bytes = 0;
  /** The one used longest ago comes first. */
  private readonly sizes = new Map<string, number>();
  /** These are being written, and are not evicted. */
  readonly pinned = new Set<string>();
  private indexing: Promise<void> | undefined;

  private constructor(
    private readonly files: Files,
    private readonly folder: string,
    private readonly bytesMax: number,
  ) {}

  static async open(files: Files, folder: string, bytesMax: number): Promise<DiskCache> {
    const marker = join(folder, "format");
    const format = Number((await files.read(marker))?.toString());
    if (format > FORMAT) {
      throw new Error(`${folder} has format ${format}, from a newer Brine; remove it, and it will be filled again`);
    }
    await files.makeDirectory(folder, 0o700);
    if (format !== FORMAT) await files.write(marker, `${FORMAT}\n`, { mode: 0o600, durable: true });
    return new DiskCache(files, join(folder, "entries"), bytesMax);
  }

  /** So that one file cannot push out all the others. */
  checkSize(size: number): void {
    if (size > this.bytesMax / 2) throw new Error("it is over half of brine.upstream_files_limit");
  }

  pathOf(name: string): string {
    return join(this.folder, name);
  }

  /** Counts as a use. */
  async has(name: string): Promise<boolean> {
    await this.use(name);
    return (await this.files.stat(this.pathOf(name))) !== undefined;
  }

  async read(name: string, range?: { offset: number; length: number }): Promise<Buffer | undefined> {
    await this.use(name);
    return this.files.read(this.pathOf(name), range);
  }

  async write(name: string, data: Buffer): Promise<void> {
    await this.makeRoom(name, data.length);
    await this.files.write(this.pathOf(name), data, { mode: 0o600 });
  }

  async writeFrom(name: string, offset: number, data: Buffer): Promise<void> {
    await this.makeRoom(name, offset + data.length);
    await this.files.writeFrom(this.pathOf(name), offset, data, 0o600);
  }

  async rename(from: string, to: string): Promise<void> {
    await this.files.move(this.pathOf(from), this.pathOf(to));
    this.note(to, this.sizes.get(from) ?? 0);
    this.forget(from);
  }

  async remove(name: string): Promise<void> {
    this.forget(name);
    await this.files.remove(this.pathOf(name));
  }

  private async use(name: string): Promise<void> {
    await this.indexed();
    const size = this.sizes.get(name);
    if (size !== undefined) this.note(name, size);
  }

  private async makeRoom(name: string, size: number): Promise<void> {
    this.checkSize(size);
    await this.indexed();
    // An operator may have removed the folder, to empty it.
    await this.files.makeDirectory(this.folder, 0o700);
    this.note(name, size);
    const evicting = this.evict(name);
    const fits = this.bytes <= this.bytesMax;
    await evicting;
    if (fits) return;
    await this.remove(name);
    throw new Error("files that are still being fetched fill brine.upstream_files_limit");
  }

  private async evict(spared?: string): Promise<void> {
    const removals: Promise<void>[] = [];
    for (const name of this.sizes.keys()) {
      if (this.bytes <= this.bytesMax) break;
      if (name !== spared && !this.pinned.has(name)) removals.push(this.remove(name));
    }
    await Promise.all(removals);
  }

  private note(name: string, size: number): void {
    this.forget(name);
    const bytes = Math.max(1, Math.ceil(size / BLOCK_BYTES)) * BLOCK_BYTES;
    this.sizes.set(name, bytes);
    this.bytes += bytes;
  }

  private forget(name: string): void {
    this.bytes -= this.sizes.get(name) ?? 0;
    this.sizes.delete(name);
  }

  private indexed(): Promise<void> {
    this.indexing ??= this.index().catch((error) => {
      this.indexing = undefined;
      throw error;
    });
    return this.indexing;
  }

  private async index(): Promise<void> {
    const found: { name: string; size: number; mtimeMs: number }[] = [];
    for (const { name } of (await this.files.list(this.folder)) ?? []) {
      const stat = await this.files.stat(this.pathOf(name));
      if (stat) found.push({ name, size: stat.size, mtimeMs: stat.mtimeMs });
    }
    for (const { name, size } of found.sort((a, b) => a.mtimeMs - b.mtimeMs)) this.note(name, size);
    await this.evict();
  }
}
