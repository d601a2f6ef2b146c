import type { Address, Listener, Network, Pipe, PipeEvents } from "../../../src/io/io.ts";
import type { Inode } from "./disk.ts";
import { codedError } from "./errors.ts";
import { absolute } from "./files.ts";
import type { Host } from "./host.ts";
import type { Life } from "./life.ts";
import { type Fate, Routes } from "./routes.ts";
import { type Endpoint, type Medium, Socket } from "./socket.ts";

/** As src/io/network.ts sets them. */
const KEEPALIVE = {
  connected: { idleMs: 10_000, intervalMs: 3_000, probes: 4 },
  accepted: { idleMs: 120_000, intervalMs: 15_000, probes: 8 },
};
/** Linux's waits between tries to connect. */
const CONNECT_WAITS_MS = [1_000, 2_000, 4_000, 8_000, 16_000, 32_000, 64_000];
const LOOPBACK_NAMES = new Set(["localhost", "127.0.0.1", "::1"]);

interface Service {
  life: Life;
  accept(pipe: Pipe): PipeEvents;
}

/** Every machine's network. A machine's name is its host name, and a listener takes all of its addresses. */
export class Internet {
  /** Add to this to give a machine a second name, or to move a name. */
  readonly names = new Map<string, Host>();
  private readonly medium: Medium;
  /** By "host:port", or by the file of a Unix socket. */
  private readonly services = new Map<string | Inode | undefined, Service>();
  private connections = 0;

  constructor(surroundings: Omit<Medium, "routes" | "sockets">) {
    const { scheduler, conditions, journal } = surroundings;
    const prng = surroundings.prng.fork();
    this.medium = { scheduler, conditions, journal, prng, routes: new Routes(), sockets: new Set() };
  }

  partition(a: Host, b: Host, fate: Fate = "vanish"): void {
    this.partitionOneWay(a, b, fate);
    this.partitionOneWay(b, a, fate);
  }

  partitionOneWay(from: Host, to: Host, fate: Fate = "vanish"): void {
    this.note(`packets from ${from.name} to ${to.name} ${fate}`);
    this.medium.routes.set(from, to, fate);
    for (const socket of this.socketsBetween(from, to)) socket.suspect();
  }

  heal(a: Host, b: Host): void {
    this.note(`healed between ${a.name} and ${b.name}`);
    this.medium.routes.set(a, b, undefined);
    this.medium.routes.set(b, a, undefined);
  }

  healAll(): void {
    this.note("healed everywhere");
    this.medium.routes.healAll();
  }

  /** Both ends of every connection between the two are reset, and what was on its way is lost. */
  reset(a: Host, b: Host): void {
    this.note(`reset the connections between ${a.name} and ${b.name}`);
    for (const socket of this.socketsBetween(a, b)) socket.reset();
  }

  /** As when a firewall loses its state: the connections between the two fall silent for good, and new ones work. */
  sever(a: Host, b: Host): void {
    this.note(`severed the connections between ${a.name} and ${b.name}`);
    for (const socket of this.socketsBetween(a, b)) socket.sever();
  }

  losePower(host: Host): void {
    for (const socket of this.medium.sockets) {
      if (socket.here.host === host) socket.silence();
      else if (socket.there.host === host) socket.suspect();
    }
  }

  networkFor(host: Host, life: Life): Network {
    return {
      listen: (address, accept) => this.listen(host, address, { life, accept }),
      connect: (address, attach) =>
        new Promise((resolve, reject) => {
          const opened = (pipe: Pipe): PipeEvents => {
            const events = attach(pipe);
            resolve(events);
            return events;
          };
          const failed = (code: string): void =>
            void life.after(0, () => reject(codedError(code, "Failed to connect")));
          this.connect(host, address, { life, accept: opened }, failed);
        }),
    };
  }

  private listen(host: Host, address: Address, service: Service): Listener {
    const { life } = service;
    if (!life.alive) return { close() {} };
    const key =
      "path" in address ? host.disk.makeSocket(absolute(address.path), address.mode) : `${host.name}:${address.port}`;
    if (this.services.has(key)) throw codedError("EADDRINUSE", `${key} is in use`);
    const release = (): void => void this.services.delete(key);
    this.services.set(key, service);
    life.atEnd.add(release);
    return {
      close() {
        if (!life.atEnd.delete(release)) return;
        release();
        if ("path" in address) host.disk.remove(absolute(address.path));
      },
    };
  }

  private connect(host: Host, address: Address, client: Service, failed: (code: string) => void): void {
    const { scheduler, prng, conditions, routes } = this.medium;
    const target = "path" in address || LOOPBACK_NAMES.has(address.host) ? host : this.names.get(address.host);
    const attempt = (tries: number): void => {
      if (!client.life.alive) return;
      if (!target) failed("ENOTFOUND");
      else if (routes.openBothWays(host, target)) {
        const key = "path" in address ? host.disk.find(absolute(address.path)) : `${target.name}:${address.port}`;
        const server = this.services.get(key);
        if (server) this.join(host, client, target, server, address);
        else failed(key ? "ECONNREFUSED" : "ENOENT");
      } else if (tries === CONNECT_WAITS_MS.length) failed("ETIMEDOUT");
      else scheduler.after(CONNECT_WAITS_MS[tries] as number, () => attempt(tries + 1));
    };
    scheduler.after(2 * prng.skewed(target === host ? conditions.localMs : conditions.networkMs), () => attempt(0));
  }

  private join(from: Host, client: Service, to: Host, server: Service, address: Address): void {
    const near: Endpoint = { host: from, life: client.life, name: "local" };
    const far: Endpoint = { host: to, life: server.life, name: "local" };
    if ("port" in address) {
      const port = 32_768 + (this.connections++ % 28_000);
      Object.assign(near, { name: `${from.name}:${port}`, keepalive: KEEPALIVE.connected });
      Object.assign(far, { name: `${to.name}:${address.port}`, keepalive: KEEPALIVE.accepted });
    }
    const connected = new Socket(this.medium, near, far);
    const accepted = new Socket(this.medium, far, near);
    connected.peer = accepted;
    accepted.peer = connected;
    client.life.after(0, () => connected.open(client.accept));
    server.life.after(this.medium.prng.skewed(this.medium.conditions.localMs), () => accepted.open(server.accept));
  }

  private socketsBetween(a: Host, b: Host): Socket[] {
    return [...this.medium.sockets].filter(
      ({ here, there }) => (here.host === a && there.host === b) || (here.host === b && there.host === a),
    );
  }

  private note(message: string): void {
    this.medium.journal.add("network", "info", message);
  }
}
