import { randomBytes } from "node:crypto";
import { constants, type Dirent, type Stats, statfsSync, statSync, watch } from "node:fs";
import * as fs from "node:fs/promises";
import { dirname, join } from "node:path";
import type { FileKind, Files } from "./io.ts";

const MISSING = new Set(["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"]);

export const isMissing = (error: unknown): boolean => MISSING.has((error as NodeJS.ErrnoException).code ?? "");

async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

function kindOf(entry: Stats | Dirent): FileKind {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "directory";
  return entry.isSymbolicLink() ? "symlink" : "other";
}

/** Without O_NONBLOCK, opening a named pipe waits for a writer. */
const WITHOUT_WAITING = { flag: constants.O_RDONLY | constants.O_NONBLOCK };

/**
 * One trip to the thread pool opens, reads and closes the file, so however many are asked for at once, few are open.
 * It takes half the CPU of a file handle, whose every step is a trip.
 */
async function read(path: string, range?: { offset: number; length: number }): Promise<Buffer> {
  const stat = await fs.stat(path);
  if (!stat.isFile()) throw new Error(`${path} is not a regular file`);
  if (!range) return fs.readFile(path, WITHOUT_WAITING);
  const end = Math.min(range.offset + range.length, stat.size);
  if (end <= range.offset) return Buffer.alloc(0);
  return Buffer.from(await Bun.file(path).slice(range.offset, end).arrayBuffer());
}

/** By the numbers that `statfs` gives them: ext4, XFS, Btrfs, ZFS, tmpfs and overlayfs. */
const LOCAL_FILE_SYSTEMS = new Set([0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0x01021994, 0x794c7630]);
/** The kernel keeps a watched folder in memory, so if it is local, asking about it cannot wait for a disk. */
const foldersInMemory = new Set<string>();

/** Every job asks about the folder of accepted keys. In place that takes 50 µs, not 110, and never waits for RSA. */
const statOf = async (path: string): Promise<Stats> => (foldersInMemory.has(path) ? statSync(path) : fs.stat(path));

async function sync(path: string): Promise<void> {
  await using file = await fs.open(path, "r");
  await file.sync();
}

async function writeFrom(path: string, offset: number, data: Uint8Array, mode: number): Promise<void> {
  const { O_WRONLY, O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK } = constants;
  await using file = await fs.open(path, O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | (offset ? 0 : O_CREAT), mode);
  const stat = await file.stat();
  if (!stat.isFile()) throw new Error(`${path} is not a regular file`);
  if (stat.size < offset) throw new Error(`${path} has ${stat.size} bytes, so it cannot go on at ${offset}`);
  if (stat.size > offset) await file.truncate(offset);
  await file.writeFile(data);
}

export const files: Files = {
  read: (path, range) => unlessMissing(read(path, range)),
  async stat(path) {
    const stat = await unlessMissing(statOf(path));
    if (!stat) return undefined;
    const { mode, ino, dev, nlink, uid, gid, size, atimeMs, mtimeMs, ctimeMs } = stat;
    return { kind: kindOf(stat), mode, ino, dev, nlink, uid, gid, size, atimeMs, mtimeMs, ctimeMs };
  },
  async list(directory) {
    const entries = await unlessMissing(fs.readdir(directory, { withFileTypes: true }));
    return entries?.map((entry) => ({ name: entry.name, kind: kindOf(entry) }));
  },
  readLink: (path) => unlessMissing(fs.readlink(path)),
  realPath: (path) => unlessMissing(fs.realpath(path)),
  async write(path, data, { mode, durable }) {
    // Salt passes over dot files in its key folders, so it never sees the draft.
    const draft = join(dirname(path), `.draft-${randomBytes(8).toString("hex")}`);
    try {
      await fs.writeFile(draft, data, { mode, flag: "wx" });
      if (durable) await sync(draft);
      await fs.rename(draft, path);
      if (durable) await sync(dirname(path));
    } catch (error) {
      await fs.rm(draft, { force: true });
      throw error;
    }
  },
  writeFrom,
  setMode: (path, mode) => fs.chmod(path, mode),
  setOwner: (path, uid) => fs.chown(path, uid, -1),
  move: (from, to) => fs.rename(from, to),
  remove: (path) => fs.rm(path, { force: true, recursive: true }),
  async makeDirectory(path, mode) {
    // The mode is for this folder alone: a private parent would lock others out of their own files.
    await fs.mkdir(dirname(path), { recursive: true });
    await fs.mkdir(path, { recursive: true, mode });
  },
  watch(directory, changed) {
    try {
      const local = LOCAL_FILE_SYSTEMS.has(statfsSync(directory).type);
      const watcher = watch(directory, (_event, name) => changed(name ?? undefined));
      watcher.on("error", () => changed(undefined));
      if (local) foldersInMemory.add(directory);
      return () => {
        foldersInMemory.delete(directory);
        watcher.close();
      };
    } catch {
      return () => {};
    }
  },
};
