/** The outside world. Everything above this folder reaches it through these interfaces, so a simulator can stand in. */
export interface Io {
  readonly children: Children;
  readonly clock: Clock;
  readonly files: Files;
  readonly network: Network;
  readonly processes: Processes;
  readonly random: Random;
  readonly rsa: Rsa;
  /** Set in the trial start before a restart in place, which must change nothing and start no work. */
  readonly rehearsal?: true;
}

export type Cancel = () => void;

export interface Clock {
  /** Wall time in milliseconds, with a fraction. It can jump. */
  now(): number;
  /** The wall time at start plus the time since, so it never jumps while the process lives. */
  steady(): number;
  after(ms: number, run: () => void): Cancel;
  /** Runs once the I/O that is ready now has been handled. */
  soon(run: () => void): void;
}

export interface Random {
  /** Secure random bytes. */
  bytes(count: number): Buffer;
  /** In [0, 1), for jitter. */
  fraction(): number;
}

export type Address = { host: string; port: number } | { path: string; mode?: number };

/** One end of a byte stream. */
export interface Pipe {
  readonly remote: string;
  /** Returns how many bytes were taken. The caller keeps the rest until `drain`. */
  write(bytes: Uint8Array): number;
  pause(): void;
  resume(): void;
  close(): void;
  /** The process at the other end of a Unix socket. */
  peerPid(): number | undefined;
  /** The user of that process, as the kernel saw it connect. */
  peerUid(): number | undefined;
}

export interface PipeEvents {
  data(chunk: Buffer): void;
  drain(): void;
  closed(): void;
}

export interface Listener {
  /** Leaves new connections in the kernel's queue, where they cost no file. A TCP listener can. */
  pause?(): void;
  resume?(): void;
  close(): void;
}

export interface Network {
  /** A Unix socket is made owner-only unless it has a `mode`, and replaces a stale file. */
  listen(address: Address, accept: (pipe: Pipe) => PipeEvents): Listener;
  /** Resolves the host's name afresh on each call. */
  connect<Events extends PipeEvents>(address: Address, attach: (pipe: Pipe) => Events): Promise<Events>;
}

/** Lets sockets outlive the program. A descriptor that no pipe or listener has is neither read nor closed. */
export interface Descriptors {
  /** The pipe is dead afterwards, and reports nothing more. Undefined if the socket is lost. */
  release(pipe: Pipe): number | undefined;
  /** Connects then wait in the backlog, except on a Unix socket, which goes on accepting. */
  keep(listener: Listener): number | undefined;
  /** Takes charge of the descriptor, even if it fails. */
  adopt(descriptor: number, attach: (pipe: Pipe) => PipeEvents): Promise<unknown>;
  listen(descriptor: number, address: Address, accept: (pipe: Pipe) => PipeEvents): Listener;
  close(descriptor: number): void;
}

export type FileKind = "file" | "directory" | "symlink" | "other";

export interface FileStat {
  kind: FileKind;
  mode: number;
  ino: number;
  dev: number;
  nlink: number;
  uid: number;
  gid: number;
  size: number;
  atimeMs: number;
  mtimeMs: number;
  ctimeMs: number;
}

/** A missing path reads as undefined. Every other failure throws, so that it never looks like an empty answer. */
export interface Files {
  /** Only regular files are read, so a pipe or device cannot block the caller. */
  read(path: string, range?: { offset: number; length: number }): Promise<Buffer | undefined>;
  /** Follows symlinks. */
  stat(path: string): Promise<FileStat | undefined>;
  list(directory: string): Promise<{ name: string; kind: FileKind }[] | undefined>;
  readLink(path: string): Promise<string | undefined>;
  realPath(path: string): Promise<string | undefined>;
  /** Replaces the file in one step. A `durable` one is on disk when this resolves. */
  write(path: string, data: string | Uint8Array, options: { mode: number; durable?: boolean }): Promise<void>;
  /** Replaces what a regular file holds from `offset` on. It follows no link at the end of the path, and leaves no gap. */
  writeFrom(path: string, offset: number, data: Uint8Array, mode: number): Promise<void>;
  setMode(path: string, mode: number): Promise<void>;
  setOwner(path: string, uid: number): Promise<void>;
  move(from: string, to: string): Promise<void>;
  /** Removes a file or a whole folder, if it is there. */
  remove(path: string): Promise<void>;
  makeDirectory(path: string, mode: number): Promise<void>;
  /** Best effort: changes can be missed, and `name` is absent when the system does not give one. */
  watch(directory: string, changed: (name: string | undefined) => void): Cancel;
}

export type RsaHash = "sha1" | "sha224";

/** Private-key operations, off the event loop. Keys are PEM text. */
export interface Rsa {
  generate(bits: number): Promise<string>;
  sign(key: string, hash: RsaHash, data: Uint8Array): Promise<Buffer>;
  decrypt(key: string, hash: RsaHash, data: Uint8Array): Promise<Buffer>;
  /** The bare private operation, on a block that the caller has padded. */
  raw(key: string, block: Uint8Array): Promise<Buffer>;
}

export interface ShellCommand {
  shell: string;
  command: string;
  cwd: string | undefined;
  /** Added to the daemon's own environment. */
  env: Record<string, string>;
  outputBytesMax: number;
  /** Aborting ends the command and its children. */
  signal: AbortSignal;
  /** Is given what a restart in place must hand over. */
  started?(running: RunningCommand): void;
  /** What the last program has handed over. It is followed to its end, and nothing is started. */
  inherited?: RunningCommand | undefined;
}

/** Plain data, which is kept up to date for as long as the command runs. */
export interface RunningCommand {
  pid: number;
  /** Of its output, until that has ended. */
  descriptor?: number | undefined;
  output: Buffer[];
  /** All that it has written, kept or not. */
  bytes: number;
  status?: number | undefined;
}

export interface ShellResult {
  /** Standard output and standard error, in the order written. */
  output: Buffer;
  /** Bytes past `outputBytesMax` that were read and not kept. */
  bytesCut: number;
  /** The exit status, or the negated signal number, as Python reports it. */
  status: number;
}

export interface Processes {
  shell(command: ShellCommand): Promise<ShellResult>;
}

export interface ChildEvents {
  /** What it has written to its descriptor 3. */
  data(chunk: Buffer): void;
  /** What it has written to standard error. */
  errors(chunk: Buffer): void;
}

/** Plain data, for a restart in place. */
export interface KeptChild {
  pid: number;
  descriptors: [channel: number, lifeline: number, errors: number];
}

export interface Child {
  readonly pid: number;
  /** As `ShellResult.status`. By then all that it wrote has been read, and the rest of its group has been killed. */
  readonly exited: Promise<number>;
  /** What the next program needs to adopt it. Undefined while bytes are unsent, and once it is ending. */
  readonly kept: KeptChild | undefined;
  send(bytes: Buffer): void;
  /** Reaches its whole process group. */
  signal(name: "SIGTERM" | "SIGKILL"): void;
}

/**
 * Programs that serve this one. Each leads a process group, has no standard input or output, and talks on descriptor 3.
 * Its descriptor 4 is a lifeline: nothing is ever sent on it, and it closes when this process ends.
 */
export interface Children {
  spawn(argv: string[], events: ChildEvents): Child;
  adopt(kept: KeptChild, events: ChildEvents): Child;
}
