/** Connections that send exactly the bytes they are given, and read only when allowed to. */
import type { Address, Pipe, PipeEvents } from "../../src/io/io.ts";
import { network } from "../../src/io/network.ts";
import { freePort, LOOPBACK } from "./ports.ts";
import { until } from "./until.ts";

export class RawSocket implements PipeEvents {
  open = true;
  onData: (chunk: Buffer) => void = (chunk) => void this.#chunks.push(chunk);
  readonly #end = Promise.withResolvers<void>();
  readonly ended = this.#end.promise;
  readonly #chunks: Buffer[] = [];
  readonly #unsent: Uint8Array[] = [];

  constructor(readonly pipe: Pipe) {}

  /** To a loopback port, or the Unix socket at a path. */
  static connect(place: number | string): Promise<RawSocket> {
    const address: Address = typeof place === "number" ? { host: LOOPBACK, port: place } : { path: place };
    return network.connect(address, (pipe) => new RawSocket(pipe));
  }

  get received(): Buffer {
    return Buffer.concat(this.#chunks);
  }

  send(...parts: Uint8Array[]): void {
    this.#unsent.push(...parts);
    this.drain();
  }

  async untilClosed(): Promise<void> {
    await until("the peer to close the connection", () => !this.open);
  }

  data(chunk: Buffer): void {
    this.onData(chunk);
  }

  drain(): void {
    for (let bytes = this.#unsent[0]; bytes && this.open; bytes = this.#unsent[0]) {
      const taken = this.pipe.write(bytes);
      if (taken < bytes.length) {
        this.#unsent[0] = bytes.subarray(taken);
        return;
      }
      this.#unsent.shift();
    }
  }

  closed(): void {
    this.open = false;
    this.#end.resolve();
  }

  [Symbol.dispose](): void {
    this.pipe.close();
  }
}

export class RawServer {
  readonly accepted: RawSocket[] = [];
  readonly #listener;

  constructor(
    serve: (socket: RawSocket) => void = () => {},
    readonly port = freePort(),
  ) {
    this.#listener = network.listen({ host: LOOPBACK, port }, (pipe) => {
      const socket = new RawSocket(pipe);
      this.accepted.push(socket);
      serve(socket);
      return socket;
    });
  }

  /** Frees the port, and leaves the connections as they are. */
  stopListening(): void {
    this.#listener.close();
  }

  [Symbol.dispose](): void {
    this.stopListening();
    for (const socket of this.accepted) socket.pipe.close();
  }
}
