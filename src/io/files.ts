import { randomBytes } from "node:crypto";
import { constants, type Dirent, type Stats, watch } from "node:fs";
import * as fs from "node:fs/promises";
import { dirname, join } from "node:path";
import type { FileKind, Files } from "./io.ts";

const MISSING = new Set(["ENOENT", "ENOTDIR", "ELOOP", "ENAMETOOLONG"]);

async function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (MISSING.has((error as NodeJS.ErrnoException).code ?? "")) return undefined;
    throw error;
  }
}

function kindOf(entry: Stats | Dirent): FileKind {
  if (entry.isFile()) return "file";
  if (entry.isDirectory()) return "directory";
  return entry.isSymbolicLink() ? "symlink" : "other";
}

async function read(path: string, range?: { offset: number; length: number }): Promise<Buffer> {
  // Without O_NONBLOCK, opening a named pipe waits for a writer.
  await using file = await fs.open(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const stat = await file.stat();
  if (!stat.isFile()) throw new Error(`${path} is not a regular file`);
  if (!range) return await file.readFile();
  const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(range.length, stat.size - range.offset)));
  const { bytesRead } = await file.read(buffer, 0, buffer.length, range.offset);
  return buffer.subarray(0, bytesRead);
}

async function sync(path: string): Promise<void> {
  await using file = await fs.open(path, "r");
  await file.sync();
}

export const files: Files = {
  read: (path, range) => unlessMissing(read(path, range)),
  async stat(path) {
    const stat = await unlessMissing(fs.stat(path));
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
      const watcher = watch(directory, (_event, name) => changed(name ?? undefined));
      watcher.on("error", () => changed(undefined));
      return () => watcher.close();
    } catch {
      return () => {};
    }
  },
};
