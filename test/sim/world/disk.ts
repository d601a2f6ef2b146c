/** A machine's files. Names and contents reach the platter separately, as on a journalling file system. */
import { basename, dirname } from "node:path";
import type { FileKind } from "../../../src/io/io.ts";
import { WRITEBACK_MS } from "./conditions.ts";
import { codedError } from "./errors.ts";
import type { Scheduler } from "./scheduler.ts";

const EMPTY = Buffer.alloc(0);

export interface Inode {
  readonly ino: number;
  readonly kind: FileKind;
  mode: number;
  uid: number;
  changedMs: number;
  data: Buffer;
  /** When `data` is safe from a power cut, in the world's time. */
  safeAtMs: number;
}

type Change = [path: string, inode: Inode | undefined];

export class Disk {
  /** New files and store commits fail. Reading, moving and removing still work. */
  full = false;
  readonly watchers = new Set<(directory: string, name: string) => void>();
  private inodes = 0;
  private names = new Map<string, Inode>();
  private readonly safeNames = new Map<string, Inode>();
  private readonly unsynced: { atMs: number; changes: Change[] }[] = [];

  constructor(
    private readonly scheduler: Scheduler,
    private readonly wallMs: () => number,
  ) {
    this.change([["/", this.newInode("directory", 0o755)]]);
    this.sync();
  }

  /** For setting a machine up: a durable file, with the folders that lead to it. */
  put(path: string, data: string | Uint8Array, mode = 0o644): void {
    this.makeDirectory(dirname(path), 0o755);
    this.write(path, Buffer.from(data), mode, true);
  }

  find(path: string): Inode | undefined {
    return this.names.get(path);
  }

  /** The path itself and everything below it. */
  tree(path: string): [string, Inode][] {
    const prefix = path === "/" ? path : `${path}/`;
    return [...this.names].filter(([name]) => name === path || name.startsWith(prefix));
  }

  write(path: string, data: Buffer, mode: number, durable: boolean): void {
    this.checkPlace(path, "file");
    if (this.full) throw codedError("ENOSPC", `no space left for ${path}`);
    const safeAtMs = this.scheduler.nowMs + (durable ? 0 : WRITEBACK_MS);
    this.change([[path, { ...this.newInode("file", mode), data, safeAtMs }]]);
    if (durable) this.sync();
  }

  makeSocket(path: string, mode = 0o600): Inode {
    this.checkPlace(path, "other");
    const inode = this.newInode("other", mode);
    this.change([[path, inode]]);
    return inode;
  }

  makeDirectory(path: string, mode: number): void {
    const kind = this.find(path)?.kind;
    if (kind === "directory") return;
    if (kind) throw codedError("EEXIST", `${path} is not a folder`);
    if (this.full) throw codedError("ENOSPC", `no space left for ${path}`);
    this.makeDirectory(dirname(path), 0o755);
    this.change([[path, this.newInode("directory", mode)]]);
  }

  move(from: string, to: string): void {
    const source = this.find(from);
    if (!source) throw codedError("ENOENT", `there is no ${from}`);
    if (from === to) return;
    this.checkPlace(to, source.kind);
    this.change(
      this.tree(from).flatMap(([path, inode]): Change[] => [
        [path, undefined],
        [to + path.slice(from.length), inode],
      ]),
    );
  }

  remove(path: string): void {
    this.change(this.tree(path).map(([name]) => [name, undefined]));
  }

  /** Recent changes are undone. A file whose name was synced, but not its content, is left empty. */
  losePower(): void {
    const { nowMs } = this.scheduler;
    this.sync(nowMs - WRITEBACK_MS);
    this.unsynced.length = 0;
    this.names = new Map(this.safeNames);
    for (const inode of this.names.values()) if (inode.safeAtMs > nowMs) inode.data = EMPTY;
  }

  sync(throughMs = this.scheduler.nowMs): void {
    const count = this.unsynced.findLastIndex(({ atMs }) => atMs <= throughMs) + 1;
    for (const { changes } of this.unsynced.splice(0, count)) apply(changes, this.safeNames);
  }

  private change(changes: Change[]): void {
    apply(changes, this.names);
    this.unsynced.push({ atMs: this.scheduler.nowMs, changes });
    for (const [path] of changes) {
      const folder = this.find(dirname(path));
      if (folder) folder.changedMs = this.wallMs();
      for (const tell of this.watchers) tell(dirname(path), basename(path));
    }
  }

  private checkPlace(path: string, kind: FileKind): void {
    if (this.find(dirname(path))?.kind !== "directory") throw codedError("ENOENT", `there is no folder for ${path}`);
    const there = this.find(path)?.kind;
    if (there === "directory" && kind !== "directory") throw codedError("EISDIR", `${path} is a folder`);
    if (there && there !== "directory" && kind === "directory") throw codedError("ENOTDIR", `${path} is not a folder`);
    if (there === "directory" && this.tree(path).length > 1) throw codedError("ENOTEMPTY", `${path} is not empty`);
  }

  private newInode(kind: FileKind, mode: number): Inode {
    return { ino: ++this.inodes, kind, mode, uid: 0, changedMs: this.wallMs(), data: EMPTY, safeAtMs: 0 };
  }
}

function apply(changes: Change[], names: Map<string, Inode>): void {
  for (const [path, inode] of changes) {
    if (inode) names.set(path, inode);
    else names.delete(path);
  }
}
