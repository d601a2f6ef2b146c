import { RawServer, RawSocket } from "./raw-socket.ts";

type Direction = "up" | "down";

/** Forwards a port of its own to a master's request port, and can lose or add bytes in one direction only. */
export class MuffledLink {
  readonly #server: RawServer;
  /** By the direction in which each one writes. */
  readonly #pairs: (Record<Direction, RawSocket> & { muffled?: Direction })[] = [];

  constructor(masterPort: number) {
    this.#server = new RawServer((down) => void this.#forward(down, masterPort));
  }

  get retPort(): number {
    return this.#server.port;
  }

  /** The connections that are open now lose all that goes this way. Later ones are whole. */
  muffle(direction: Direction): void {
    for (const pair of this.#pairs) pair.muffled = direction;
  }

  inject(direction: Direction, bytes: Buffer): void {
    for (const pair of this.#pairs) pair[direction].send(bytes);
  }

  close(): void {
    this.#server[Symbol.dispose]();
    for (const { up } of this.#pairs) up.pipe.close();
  }

  async #forward(down: RawSocket, masterPort: number): Promise<void> {
    const up = await RawSocket.connect(masterPort).catch(() => down.pipe.close());
    if (!up) return;
    const pair = { up, down, muffled: undefined };
    this.#pairs.push(pair);
    up.send(down.received);
    down.onData = (chunk) => pair.muffled === "up" || up.send(chunk);
    up.onData = (chunk) => pair.muffled === "down" || down.send(chunk);
    await Promise.race([up.ended, down.ended]);
    for (const { pipe } of [up, down]) pipe.close();
  }
}
