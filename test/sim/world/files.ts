import { constants } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import type { FileStat, Files } from "../../../src/io/io.ts";
import type { Conditions } from "./conditions.ts";
import type { Disk, Inode } from "./disk.ts";
import { codedError } from "./errors.ts";
import type { Life } from "./life.ts";

const TYPE_BITS = {
  file: constants.S_IFREG,
  directory: constants.S_IFDIR,
  symlink: constants.S_IFLNK,
  other: constants.S_IFSOCK,
};

export const absolute = (path: string): string => resolve("/", path);

function statOf({ kind, mode, uid, ino, data, changedMs }: Inode): FileStat {
  const times = { atimeMs: changedMs, mtimeMs: changedMs, ctimeMs: changedMs };
  return { kind, mode: mode | TYPE_BITS[kind], ino, dev: 1, nlink: 1, uid, gid: 0, size: data.length, ...times };
}

/** There are no symlinks, since `Files` cannot make one. */
export function fakeFiles(life: Life, disk: Disk, conditions: Conditions): Files {
  const perform = <Result>(work: () => Result) => life.perform(conditions.fileMs, work);
  const look = <Result>(path: string, see: (inode: Inode, path: string) => Result) =>
    perform(() => {
      const inode = disk.find(absolute(path));
      return inode && see(inode, absolute(path));
    });
  const alter = (path: string, change: Partial<Inode>) =>
    perform(() => {
      const inode = disk.find(absolute(path));
      if (!inode) throw codedError("ENOENT", `${path} does not exist`);
      Object.assign(inode, change);
    });

  return {
    read: (path, range) =>
      look(path, ({ kind, data }) => {
        if (kind !== "file") throw new Error(`${path} is not a regular file`);
        return Buffer.from(range ? data.subarray(range.offset, range.offset + range.length) : data);
      }),
    stat: (path) => look(path, statOf),
    list: (path) =>
      look(path, ({ kind }, directory) => {
        if (kind !== "directory") return undefined;
        const entries = disk.tree(directory).filter(([name]) => name !== directory && dirname(name) === directory);
        return entries.map(([name, entry]) => ({ name: basename(name), kind: entry.kind }));
      }),
    readLink: (path) =>
      look(path, () => {
        throw codedError("EINVAL", `${path} is not a link`);
      }),
    realPath: (path) => look(path, (_inode, real) => real),
    write: (path, data, { mode, durable = false }) =>
      perform(() => disk.write(absolute(path), Buffer.from(data), mode, durable)),
    writeFrom: (path, offset, data, mode) =>
      perform(() => {
        const held = disk.find(absolute(path))?.data ?? Buffer.alloc(0);
        if (held.length < offset) throw new Error(`${path} cannot go on at ${offset}`);
        disk.write(absolute(path), Buffer.concat([held.subarray(0, offset), data]), mode, false);
      }),
    setMode: (path, mode) => alter(path, { mode }),
    setOwner: (path, uid) => alter(path, { uid }),
    move: (from, to) => perform(() => disk.move(absolute(from), absolute(to))),
    remove: (path) => perform(() => disk.remove(absolute(path))),
    makeDirectory: (path, mode) => perform(() => disk.makeDirectory(absolute(path), mode)),
    watch(path, changed) {
      const watched = absolute(path);
      const tell = (directory: string, name: string): void => {
        if (directory !== watched) return;
        life.after(life.prng.skewed(conditions.fileMs), () => disk.watchers.has(tell) && changed(name));
      };
      const cancel = (): void => {
        disk.watchers.delete(tell);
        life.atEnd.delete(cancel);
      };
      if (disk.find(watched)) {
        disk.watchers.add(tell);
        life.atEnd.add(cancel);
      }
      return cancel;
    },
  };
}
