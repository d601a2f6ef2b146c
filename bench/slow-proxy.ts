/** A loopback link with delay and little bandwidth. Like the worst router, it queues all that it cannot carry yet. */
import { Fifo } from "../src/flow/fifo.ts";
import type { Listener, Pipe, PipeEvents } from "../src/io/io.ts";
import { network } from "../src/io/network.ts";
import { freePort, LOOPBACK } from "../test/support/ports.ts";

const PACKET_BYTES = 1500;

export interface Path {
  megabits: number;
  /** In each direction. */
  delayMs: number;
}

/** One direction, which all connections share. */
class Line {
  /** All that has been put on it. */
  bytes = 0;
  /** The longest that a packet has had to wait for those before it. */
  queueMsMax = 0;
  readonly bytesPerMs: number;
  private freeAtMs = 0;
  private readonly packets = new Fifo<{ dueMs: number; bytes: Buffer; to: End }>();
  private timer: Timer | undefined;

  constructor(private readonly path: Path) {
    this.bytesPerMs = 125 * path.megabits;
  }

  carry(chunk: Buffer, to: End): void {
    const nowMs = performance.now();
    this.bytes += chunk.length;
    for (let at = 0; at < chunk.length; at += PACKET_BYTES) {
      const bytes = chunk.subarray(at, at + PACKET_BYTES);
      this.queueMsMax = Math.max(this.queueMsMax, this.freeAtMs - nowMs);
      this.freeAtMs = Math.max(this.freeAtMs, nowMs) + bytes.length / this.bytesPerMs;
      this.packets.push({ dueMs: this.freeAtMs + this.path.delayMs, bytes, to });
    }
    if (!this.timer) this.deliver();
  }

  private deliver(): void {
    const { packets } = this;
    const nowMs = performance.now();
    const served = new Set<End>();
    let next = packets.at(packets.first);
    for (; next && next.dueMs <= nowMs; next = packets.at(packets.first)) {
      packets.shift();
      next.to.arrived.push(next.bytes);
      served.add(next.to);
    }
    this.timer = next && setTimeout(() => this.deliver(), next.dueMs - nowMs).unref();
    for (const end of served) end.drain();
  }
}

/** One socket of a proxied connection. */
class End implements PipeEvents {
  other: End = this;
  pipe: Pipe | undefined;
  arrived: Buffer[] = [];
  private gone = false;

  constructor(private readonly leavesBy: Line) {}

  attach(pipe: Pipe): this {
    this.pipe = pipe;
    return this;
  }

  data(chunk: Buffer): void {
    this.leavesBy.carry(chunk, this.other);
  }

  drain(): void {
    if (this.gone) this.pipe?.close();
    if (!this.pipe || this.arrived.length === 0) return;
    const bytes = Buffer.concat(this.arrived);
    const taken = this.pipe.write(bytes);
    this.arrived = taken < bytes.length ? [bytes.subarray(taken)] : [];
  }

  /** What is still on the line is lost, as after a reset. */
  closed(): void {
    if (this.gone) return;
    this.gone = true;
    this.pipe?.close();
    this.other.closed();
  }
}

/** Forwards a port of its own to a Brine master's request port, which is all that a Brine relay uses. */
export class SlowLink {
  readonly retPort = freePort();
  readonly up: Line;
  private readonly ends: End[] = [];
  private readonly listener: Listener;

  constructor(masterPort: number, path: Path) {
    this.up = new Line(path);
    const down = new Line(path);
    this.listener = network.listen({ host: LOOPBACK, port: this.retPort }, (pipe) => {
      const [below, above] = [new End(this.up).attach(pipe), new End(down)];
      below.other = above;
      above.other = below;
      this.ends.push(below);
      network
        .connect({ host: LOOPBACK, port: masterPort }, (opened) => above.attach(opened))
        .then(
          () => above.drain(),
          () => above.closed(),
        );
      return below;
    });
  }

  [Symbol.dispose](): void {
    this.listener.close();
    for (const end of this.ends) end.closed();
  }
}
