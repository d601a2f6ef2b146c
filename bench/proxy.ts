/** Loopback links that a test can break. */
import type { Listener, Pipe, PipeEvents } from "../src/io/io.ts";
import { network } from "../src/io/network.ts";
import { freePort, LOOPBACK } from "../test/support/ports.ts";

/** One socket of a proxied connection. It reads only while the other one has nothing left to write. */
class Side implements PipeEvents {
  other: Side = this;
  pipe: Pipe | undefined;
  private readonly unsent: Buffer[] = [];
  private gone = false;

  constructor(private readonly proxy: PortProxy) {}

  attach(pipe: Pipe): this {
    this.pipe = pipe;
    return this;
  }

  data(chunk: Buffer): void {
    this.other.unsent.push(chunk);
    this.other.drain();
  }

  drain(): void {
    const { pipe, unsent, other } = this;
    for (let chunk = unsent[0]; chunk && pipe && !this.proxy.frozen; chunk = unsent[0]) {
      const taken = pipe.write(chunk);
      if (taken < chunk.length) {
        unsent[0] = chunk.subarray(taken);
        break;
      }
      unsent.shift();
    }
    if (unsent.length > 0 && !this.gone) other.pipe?.pause();
    else if (!other.gone) other.pipe?.resume();
    else if (!this.proxy.frozen) this.close();
  }

  closed(): void {
    this.gone = true;
    this.proxy.sides.delete(this);
    if (!this.other.gone) this.other.drain();
  }

  close(): void {
    this.pipe?.close();
    this.closed();
  }
}

/** Forwards a port of its own to `targetPort`. */
export class PortProxy {
  readonly port = freePort();
  readonly sides = new Set<Side>();
  frozen = false;
  private listener: Listener | undefined;

  constructor(private readonly targetPort: number) {
    this.heal();
  }

  /** Closes every connection, and refuses new ones. */
  cut(): void {
    this.listener?.close();
    this.listener = undefined;
    for (const side of this.sides) side.close();
  }

  /** Lets nothing through, not even a close, as if packets vanished. New connections are accepted and hear nothing. */
  freeze(): void {
    this.frozen = true;
  }

  /** What a freeze held back is now delivered. */
  heal(): void {
    this.frozen = false;
    this.listener ??= network.listen({ host: LOOPBACK, port: this.port }, (pipe) => this.accept(pipe));
    for (const side of this.sides) side.drain();
  }

  [Symbol.dispose](): void {
    this.cut();
  }

  private accept(pipe: Pipe): Side {
    const [near, far] = [new Side(this).attach(pipe), new Side(this)];
    near.other = far;
    far.other = near;
    this.sides.add(near).add(far);
    network
      .connect({ host: LOOPBACK, port: this.targetPort }, (opened) => far.attach(opened))
      .then(
        () => (this.sides.has(far) ? far.drain() : far.close()),
        () => far.closed(),
      );
    return near;
  }
}

/** Both ports of a master, broken and healed together. */
export class CuttableLink {
  readonly retPort: number;
  readonly publishPort: number;
  private readonly proxies: [PortProxy, PortProxy];

  constructor(master: { retPort: number; publishPort: number }) {
    this.proxies = [new PortProxy(master.retPort), new PortProxy(master.publishPort)];
    this.retPort = this.proxies[0].port;
    this.publishPort = this.proxies[1].port;
  }

  cut(): void {
    for (const proxy of this.proxies) proxy.cut();
  }

  freeze(): void {
    for (const proxy of this.proxies) proxy.freeze();
  }

  heal(): void {
    for (const proxy of this.proxies) proxy.heal();
  }

  [Symbol.dispose](): void {
    this.cut();
  }
}
