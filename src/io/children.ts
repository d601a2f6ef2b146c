import { closeSync } from "node:fs";
import type { Child, ChildEvents, Children, KeptChild } from "./io.ts";
import { reap, signalGroup, statusOf } from "./reaping.ts";

/** The shell only moves standard error to a socket whose descriptor is known. */
const MOVE_ERRORS = 'exec "$@" 2>&5 5>&-';
/** A process that left the group may hold the sockets for ever. */
const LAST_WORDS_MS = 200;

/** One socket to a child. */
class Line {
  readonly closed: Promise<void>;
  open = true;
  readonly unsent: Buffer[] = [];
  private socket: Bun.Socket | undefined;

  constructor(descriptor: number, data: (chunk: Buffer) => void) {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.closed = promise;
    const close = (): void => {
      this.open = false;
      resolve();
    };
    const socket: Bun.SocketHandler<undefined> = {
      open: (opened) => {
        this.socket = opened;
        this.flush();
      },
      drain: () => this.flush(),
      data: (_socket, chunk) => data(chunk),
      error: (failed) => failed.close(),
      close,
    };
    // Bun's types leave `fd` out.
    Bun.connect({ fd: descriptor, socket } as unknown as Bun.UnixSocketOptions<undefined>).catch(close);
  }

  send(bytes: Buffer): void {
    if (this.unsent.push(bytes) === 1) this.flush();
  }

  close(): void {
    this.socket?.close();
  }

  private flush(): void {
    for (let bytes = this.unsent[0]; bytes && this.socket; bytes = this.unsent[0]) {
      const taken = Math.max(0, this.socket.write(bytes));
      if (taken < bytes.length) {
        this.unsent[0] = bytes.subarray(taken);
        return;
      }
      this.unsent.shift();
    }
  }
}

function attach(kept: KeptChild, status: Promise<number>, events: ChildEvents): Child {
  const { pid, descriptors } = kept;
  const channel = new Line(descriptors[0], events.data);
  const errors = new Line(descriptors[2], events.errors);
  let running = true;
  const exited = status.finally(async () => {
    running = false;
    signalGroup(pid, "SIGKILL");
    closeSync(descriptors[1]);
    const lastResort = setTimeout(() => [channel, errors].map((line) => line.close()), LAST_WORDS_MS);
    await Promise.all([channel.closed, errors.closed]);
    clearTimeout(lastResort);
  });
  return {
    pid,
    exited,
    get kept() {
      return running && channel.open && errors.open && channel.unsent.length === 0 ? kept : undefined;
    },
    send: (bytes) => channel.send(bytes),
    signal(name) {
      if (running) signalGroup(pid, name);
    },
  };
}

export const children: Children = {
  spawn(argv, events) {
    const child = Bun.spawn(["/bin/sh", "-c", MOVE_ERRORS, "sh", ...argv], {
      env: process.env,
      stdio: ["ignore", "ignore", "ignore", "socket-fd", "socket-fd", "socket-fd"],
      detached: true,
    });
    const descriptors = child.stdio.slice(3) as KeptChild["descriptors"];
    const status = child.exited.then((code) => statusOf(child, code));
    return attach({ pid: child.pid, descriptors }, status, events);
  },
  // The last program may have reaped it just before it went.
  adopt: (kept, events) =>
    attach(
      kept,
      reap(kept.pid).catch(() => 1),
      events,
    ),
};
