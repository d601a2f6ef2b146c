import { RawServer, RawSocket } from "./raw-socket.ts";
import { until } from "./until.ts";

/** Forwards a port of its own to a master's, counts the connections, and can stop the master in mid-message. */
export class Valve {
  opened = 0;
  closed = 0;
  readonly #server: RawServer;
  #passing = Number.POSITIVE_INFINITY;
  readonly #passed = new Map<RawSocket, number>();
  readonly #held: [RawSocket, Buffer][] = [];

  constructor(masterPort: number) {
    this.#server = new RawServer((down) => void this.#forward(down, masterPort));
  }

  get port(): number {
    return this.#server.port;
  }

  /** Lets so many more of the master's bytes through on each connection, and keeps the rest. */
  shutAfter(bytes: number): void {
    this.#passing = bytes;
    this.#passed.clear();
  }

  async untilHolding(): Promise<void> {
    await until("the master to send something", () => this.#held.length > 0);
  }

  open(): void {
    this.#passing = Number.POSITIVE_INFINITY;
    for (const [down, bytes] of this.#held.splice(0)) down.send(bytes);
  }

  close(): void {
    this.#server[Symbol.dispose]();
  }

  async #forward(down: RawSocket, masterPort: number): Promise<void> {
    this.opened++;
    const up = await RawSocket.connect(masterPort).catch(() => undefined);
    if (up) {
      up.send(down.received);
      down.onData = (chunk) => up.send(chunk);
      up.onData = (chunk) => this.#pass(down, chunk);
      this.#pass(down, up.received);
      await Promise.race([up.ended, down.ended]);
    }
    for (const socket of [up, down]) socket?.pipe.close();
    this.closed++;
  }

  #pass(down: RawSocket, chunk: Buffer): void {
    const earlier = this.#passed.get(down) ?? 0;
    const passed = Math.min(this.#passing - earlier, chunk.length);
    this.#passed.set(down, earlier + passed);
    if (passed > 0) down.send(chunk.subarray(0, passed));
    if (passed < chunk.length) this.#held.push([down, chunk.subarray(passed)]);
  }
}
