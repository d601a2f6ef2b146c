import type { Pipe, PipeEvents } from "../../../src/io/io.ts";
import type { Conditions } from "./conditions.ts";
import type { Host } from "./host.ts";
import type { Journal } from "./journal.ts";
import type { Ending, Life } from "./life.ts";
import type { Prng } from "./prng.ts";
import type { Routes } from "./routes.ts";
import type { Scheduler } from "./scheduler.ts";
import { type Packet, Stream, UNANSWERED_MS_MAX } from "./stream.ts";

/** What all sockets share. */
export interface Medium {
  readonly scheduler: Scheduler;
  readonly prng: Prng;
  readonly conditions: Conditions;
  readonly journal: Journal;
  readonly routes: Routes;
  readonly sockets: Set<Socket>;
}

export interface Endpoint {
  host: Host;
  life: Life;
  /** How the other end names this one. */
  name: string;
  /** Absent on a Unix socket. */
  keepalive?: { idleMs: number; intervalMs: number; probes: number };
}

/** One end of a connection: the process's `Pipe`, and the kernel's state behind it. */
export class Socket implements Pipe {
  peer: Socket = this;
  readonly remote: string;
  private readonly outward: Stream;
  private readonly bufferBytes: number;
  private events: PipeEvents | undefined;
  /** Whether the process has closed the socket or been told that it is closed. */
  private closed = false;
  /** What follows the received bytes. */
  private ending: "close" | "reset" | undefined;
  private received: Buffer[] = [];
  private receivedBytes = 0;
  /** Written, and not yet known to have been read. */
  private unreadBytes = 0;
  private paused = false;
  private detached = false;
  private readPending = false;
  private wantsDrain = false;
  private troubledSinceMs: number | undefined;

  constructor(
    private readonly medium: Medium,
    readonly here: Endpoint,
    readonly there: Endpoint,
  ) {
    const { scheduler, routes, prng, conditions } = medium;
    this.remote = there.name;
    this.bufferBytes = Math.ceil(prng.skewed(conditions.socketBytes));
    const deliver = (packets: Packet[]): void => this.peer.receive(packets);
    this.outward = new Stream(scheduler, routes, here.host, there.host, () => this.latencyMs(), deliver);
    medium.sockets.add(this);
    here.life.atEnd.add(this.abandon);
  }

  /** Hands the socket to its process. */
  open(attach: (pipe: Pipe) => PipeEvents): void {
    this.detached = false;
    this.guarded(() => {
      const events = attach(this);
      if (!this.detached) this.events = events;
    });
    this.readSoon();
  }

  /** Takes the socket from its program, and leaves it open. */
  detach(): this {
    this.detached = true;
    this.events = undefined;
    this.paused = false;
    return this;
  }

  write(bytes: Uint8Array): number {
    if (this.closed || this.ending === "reset") return 0;
    const count = Math.min(bytes.length, this.bufferBytes - this.unreadBytes);
    if (count < bytes.length) this.wantsDrain = true;
    if (count > 0) this.outward.send(Buffer.from(bytes.subarray(0, count)));
    this.unreadBytes += count;
    return count;
  }

  pause(): void {
    this.paused = true;
  }

  resume(): void {
    this.paused = false;
    this.readSoon();
  }

  /** As with Bun's sockets, `closed` is called before this returns. */
  close(): void {
    if (this.closed) return;
    if (this.ending !== "reset") this.outward.send(this.receivedBytes > 0 ? "reset" : "close");
    this.release();
    this.guarded(() => this.events?.closed());
  }

  peerPid(): number | undefined {
    return this.here.keepalive ? undefined : this.there.life.pid;
  }

  /** Every simulated process is root's. */
  peerUid(): number | undefined {
    return this.here.keepalive ? undefined : 0;
  }

  /** The kernel gives the connection up. */
  reset(): void {
    this.outward.clear();
    this.ending = "reset";
    this.readSoon();
  }

  sever(): void {
    this.outward.severed = true;
    this.suspect();
  }

  /** Call when the path may have broken. A healthy connection needs no probes, so none are simulated until then. */
  suspect(): void {
    const { keepalive } = this.here;
    if (!keepalive || this.troubledSinceMs !== undefined) return;
    const { scheduler, routes } = this.medium;
    const sinceMs = scheduler.nowMs;
    this.troubledSinceMs = sinceMs;
    const probe = (): void => {
      if (this.closed || this.ending) return;
      const reachable = !this.outward.severed && routes.openBothWays(this.here.host, this.there.host);
      // Unacknowledged bytes turn keepalive off, and leave it to the far slower retransmission timer.
      const sending = this.outward.carriesBytes || (!this.peer.gone && this.unreadBytes > this.peer.receivedBytes);
      const patienceMs = sending ? UNANSWERED_MS_MAX : keepalive.idleMs + keepalive.intervalMs * keepalive.probes;
      if (reachable && !this.peer.gone) this.troubledSinceMs = undefined;
      else if ((reachable && !sending && !this.peer.outward.carriesBytes) || scheduler.nowMs - sinceMs > patienceMs - 1)
        this.reset();
      else scheduler.after(keepalive.intervalMs, probe);
    };
    scheduler.after(keepalive.idleMs, probe);
  }

  private get gone(): boolean {
    return this.closed || this.ending === "reset";
  }

  private readonly abandon = (ending: Ending): void => {
    // What a killed process wrote last may or may not get out ahead of the reset.
    if (ending === "power-cut" || (this.here.keepalive && this.medium.prng.chance(0.5))) this.outward.clear();
    if (ending === "kill") this.outward.send("reset");
    this.release();
  };

  /** For a machine that loses power while the kernel still sends for a closed socket. */
  silence(): void {
    this.outward.clear();
  }

  private release(): void {
    this.closed = true;
    this.received = [];
    this.receivedBytes = 0;
    this.here.life.atEnd.delete(this.abandon);
    if (!this.peer.closed) return;
    this.medium.sockets.delete(this);
    this.medium.sockets.delete(this.peer);
  }

  private receive(packets: Packet[]): void {
    if (this.gone) {
      if (packets.at(-1) !== "reset" && !this.peer.gone) this.outward.send("reset");
      return;
    }
    for (const packet of packets) {
      if (typeof packet === "number") this.regain(packet);
      else if (packet === "reset") this.reset();
      else if (packet === "close") this.ending ??= "close";
      else {
        this.received.push(packet);
        this.receivedBytes += packet.length;
      }
    }
    if (this.here.life.frozen) this.readSoon();
    else this.read();
  }

  private readSoon(): void {
    if (this.readPending || (this.receivedBytes === 0 && !this.ending)) return;
    this.readPending = true;
    this.here.life.after(0, () => {
      this.readPending = false;
      this.read();
    });
  }

  /** One event for each step, so that promise chains settle in between, as they do on the real loop. */
  private read(): void {
    const { events } = this;
    if (this.closed || !events) return;
    if (this.paused) {
      if (this.ending === "reset") this.close();
    } else if (this.receivedBytes > 0) {
      const chunk = this.takeChunk();
      this.guarded(() => events.data(chunk));
      this.readSoon();
    } else if (this.ending) this.close();
  }

  private takeChunk(): Buffer {
    const { prng, conditions, routes } = this.medium;
    const all = this.received.length === 1 ? (this.received[0] as Buffer) : Buffer.concat(this.received);
    const count = prng.chance(conditions.splitChance) ? prng.integer(1, all.length) : all.length;
    this.received = count < all.length ? [all.subarray(count)] : [];
    this.receivedBytes -= count;
    // On an open route the room is handed back at once, which saves a step for every read.
    if (routes.fate(this.here.host, this.there.host)) this.outward.send(count);
    else this.peer.regain(count);
    return count < all.length ? all.subarray(0, count) : all;
  }

  private regain(bytes: number): void {
    this.unreadBytes -= bytes;
    if (!this.wantsDrain || this.unreadBytes > this.bufferBytes / 2) return;
    this.wantsDrain = false;
    this.here.life.after(this.latencyMs(), () => this.gone || this.guarded(() => this.events?.drain()));
  }

  private latencyMs(): number {
    const { prng, conditions } = this.medium;
    return prng.skewed(this.here.host === this.there.host ? conditions.localMs : conditions.networkMs);
  }

  /** The real network closes a socket whose handler throws. Here it is also logged, for the judge. */
  private guarded(handle: () => void): void {
    try {
      handle();
    } catch (err) {
      this.medium.journal.add(this.here.host.name, "error", "a socket's handler threw", { err });
      this.close();
    }
  }
}
