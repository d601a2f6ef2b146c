import { chmodSync, existsSync, rmSync } from "node:fs";
import type { Socket, SocketHandler } from "bun";
import type { Address, Descriptors, Listener, Network, Pipe, PipeEvents } from "./io.ts";
import {
  clearLinger,
  closeDescriptor,
  duplicate,
  peerOf,
  setBacklog,
  setKeepalive,
  setSendBuffer,
  setSendTimeout,
} from "./libc.ts";

const BACKLOG = 65_535;
/** Left alone, the kernel holds 4 MB for each stalled peer. */
const ACCEPTED_SEND_BUFFER_BYTES = 512 * 1024;

type Attached = PipeEvents | undefined;

/** Sockets and listeners both have `fd`, which Bun's types leave out. */
const fdOf = (socket: object): number => (socket as { fd: number }).fd;

class SocketPipe implements Pipe {
  readonly remote: string;

  constructor(private readonly socket: Socket<Attached>) {
    this.remote = socket.remoteAddress ? `${socket.remoteAddress}:${socket.remotePort}` : "local";
  }

  write(bytes: Uint8Array): number {
    return Math.max(0, this.socket.write(bytes));
  }
  pause(): void {
    this.socket.pause();
  }
  resume(): void {
    this.socket.resume();
  }
  close(): void {
    this.socket.close();
  }
  /**
   * A copy of the descriptor keeps the connection, and what is unread in it. Bun's `close` would shut the connection
   * down if bytes wait in both directions. `terminate` only asks for a reset at the last close, which is taken back.
   */
  release(): number | undefined {
    const copy = duplicate(fdOf(this.socket));
    this.socket.data = undefined;
    this.socket.terminate();
    if (copy !== undefined) clearLinger(copy);
    return copy;
  }
  peerPid(): number | undefined {
    return peerOf(fdOf(this.socket))?.pid;
  }
  peerUid(): number | undefined {
    return peerOf(fdOf(this.socket))?.uid;
  }
}

function handlers(open: (socket: Socket<Attached>) => void): SocketHandler<Attached> {
  return {
    open,
    data: (socket, chunk) => socket.data?.data(chunk),
    drain: (socket) => socket.data?.drain(),
    close: (socket) => socket.data?.closed(),
    error: (socket) => socket.close(),
  };
}

/** Bun cannot pause a listener, so it is stopped while a copy of its descriptor keeps the port. */
class PortListener implements Listener {
  private paused: number | undefined;

  constructor(
    private server: { stop(): void },
    private readonly socket: SocketHandler<Attached>,
  ) {}

  get descriptor(): number {
    return this.paused ?? fdOf(this.server);
  }

  pause(): void {
    this.paused ??= duplicate(fdOf(this.server));
    if (this.paused !== undefined) this.server.stop();
  }

  resume(): void {
    if (this.paused === undefined) return;
    this.server = Bun.listen<Attached>({ fd: this.paused, socket: this.socket } as never);
    this.paused = undefined;
    setBacklog(this.descriptor, BACKLOG);
  }

  close(): void {
    if (this.paused === undefined) this.server.stop();
    else closeDescriptor(this.paused);
    this.paused = undefined;
  }
}

/** Bun removes the file only of a socket that it has bound, and then always. So this one cannot pause. */
class PathListener implements Listener {
  constructor(
    private readonly server: { stop(): void },
    private readonly adoptedPath?: string,
  ) {}

  get descriptor(): number {
    return fdOf(this.server);
  }

  close(): void {
    this.server.stop();
    if (this.adoptedPath) rmSync(this.adoptedPath, { force: true });
  }
}

/** With `fd`, it takes over a socket that listens already. Bun's types leave that option out. */
function listen(address: Address, accept: (pipe: Pipe) => PipeEvents, fd?: number): Listener {
  const socket = handlers((opened) => {
    opened.data = accept(new SocketPipe(opened));
  });
  const adopted = fd === undefined ? undefined : Bun.listen<Attached>({ fd, socket } as never);
  if ("path" in address) {
    if (adopted && !existsSync(address.path)) {
      adopted.stop();
      return listen(address, accept);
    }
    if (!adopted) rmSync(address.path, { force: true });
    const server = adopted ?? Bun.listen<Attached>({ unix: address.path, socket });
    chmodSync(address.path, address.mode ?? 0o600);
    return new PathListener(server, adopted && address.path);
  }
  const server = adopted ?? Bun.listen<Attached>({ hostname: address.host, port: address.port, socket });
  // Accepted sockets inherit these.
  setBacklog(fdOf(server), BACKLOG);
  setSendBuffer(fdOf(server), ACCEPTED_SEND_BUFFER_BYTES);
  setKeepalive(fdOf(server), 120, 15, 8);
  setSendTimeout(fdOf(server), 240);
  return new PortListener(server, socket);
}

function connect<Events extends PipeEvents>(address: Address, attach: (pipe: Pipe) => Events): Promise<Events> {
  return new Promise((resolve, reject) => {
    const socket = handlers((opened) => {
      if ("host" in address) setKeepalive(fdOf(opened), 10, 3, 4);
      const events = attach(new SocketPipe(opened));
      opened.data = events;
      resolve(events);
    });
    const connecting =
      "path" in address
        ? Bun.connect<Attached>({ unix: address.path, socket })
        : Bun.connect<Attached>({ hostname: address.host, port: address.port, socket });
    connecting.catch(reject);
  });
}

export const network: Network = { listen, connect };

export const descriptors: Descriptors = {
  release: (pipe) => (pipe instanceof SocketPipe ? pipe.release() : undefined),
  keep(listener) {
    listener.pause?.();
    return listener instanceof PortListener || listener instanceof PathListener ? listener.descriptor : undefined;
  },
  async adopt(fd, attach) {
    const socket = handlers((opened) => {
      opened.data = attach(new SocketPipe(opened));
    });
    await Bun.connect<Attached>({ fd, socket } as never).catch((error) => {
      closeDescriptor(fd);
      throw error;
    });
  },
  listen: (fd, address, accept) => listen(address, accept, fd),
  close: closeDescriptor,
};
