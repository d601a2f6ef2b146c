import { chmodSync, rmSync } from "node:fs";
import type { Socket, SocketHandler } from "bun";
import type { Address, Listener, Network, Pipe, PipeEvents } from "./io.ts";
import { closeDescriptor, duplicate, peerOf, setBacklog, setKeepalive, setSendBuffer, setSendTimeout } from "./libc.ts";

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

function listen(address: Address, accept: (pipe: Pipe) => PipeEvents): Listener {
  const socket = handlers((opened) => {
    opened.data = accept(new SocketPipe(opened));
  });
  if ("path" in address) {
    rmSync(address.path, { force: true });
    const server = Bun.listen<Attached>({ unix: address.path, socket });
    chmodSync(address.path, address.mode ?? 0o600);
    return { close: () => server.stop() };
  }
  const server = Bun.listen<Attached>({ hostname: address.host, port: address.port, socket });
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
