import type { Address, Pipe, PipeEvents } from "../../src/io/io.ts";
import { network } from "../../src/io/network.ts";
import { Inbox } from "../../src/wire/inbox.ts";
import { PeerError } from "../../src/wire/peer-error.ts";
import { type Codec, type Message, openCodec, type Route, type Transport } from "../../src/wire/transport.ts";

const MESSAGE_BYTES_MAX = 256 * 1024 * 1024;

export interface Endpoint {
  address: Address;
  transport: Transport;
}

/** A client's connection on either transport. It may be written to at once, and a failure to connect closes it. */
export class Channel implements PipeEvents {
  isOpen = true;
  private readonly opening = Promise.withResolvers<boolean>();
  private readonly ending = Promise.withResolvers<void>();
  private readonly inbox = new Inbox();
  private readonly codec: Codec;
  private pipe: Pipe | undefined;
  private readonly unsent: Buffer[] = [];
  private readonly awaitingHandshake: Buffer[] = [];

  constructor(
    { address, transport }: Endpoint,
    type: "REQ" | "SUB",
    private readonly receive: (message: Message) => void,
  ) {
    this.codec = openCodec(transport, type, this.inbox, MESSAGE_BYTES_MAX, (bytes) => this.write(bytes));
    const attach = (pipe: Pipe): this => {
      this.pipe = pipe;
      return this;
    };
    network.connect(address, attach).then(
      () => (this.isOpen ? this.advance() : this.close()),
      () => this.closed(),
    );
  }

  get isReady(): boolean {
    return this.isOpen && this.pipe !== undefined && this.codec.ready;
  }

  /** True once the handshake is done, and false if the connection ends first. */
  get opened(): Promise<boolean> {
    return this.opening.promise;
  }

  get ended(): Promise<void> {
    return this.ending.promise;
  }

  send(route: Route, body: Uint8Array): void {
    const bytes = this.codec.encode(route, body);
    if (this.codec.ready) this.write(bytes);
    else this.awaitingHandshake.push(bytes);
  }

  close(): void {
    this.pipe?.close();
    this.closed();
  }

  data(chunk: Buffer): void {
    const wasReady = this.codec.ready;
    this.inbox.push(chunk);
    try {
      for (let message = this.codec.next(); message; message = this.codec.next()) this.receive(message);
    } catch (error) {
      // The socket layer would swallow a fault of ours, and it would pass for a broken link.
      if (!(error instanceof PeerError)) reportError(error);
      this.close();
    }
    if (!wasReady) this.advance();
  }

  drain(): void {
    for (let bytes = this.unsent[0]; bytes && this.pipe; bytes = this.unsent[0]) {
      const taken = this.pipe.write(bytes);
      if (taken < bytes.length) {
        this.unsent[0] = bytes.subarray(taken);
        return;
      }
      this.unsent.shift();
    }
  }

  closed(): void {
    this.isOpen = false;
    this.opening.resolve(false);
    this.ending.resolve();
  }

  private advance(): void {
    if (this.isReady) {
      this.unsent.push(...this.awaitingHandshake.splice(0));
      this.opening.resolve(true);
    }
    this.drain();
  }

  private write(bytes: Buffer): void {
    if (this.unsent.push(bytes) === 1) this.drain();
  }
}
