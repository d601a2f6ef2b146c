import type { Connection, Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { messageOf } from "../../observe/message.ts";
import { StoreError } from "../../store/store.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { type Codec, detectTransport, type Message, openCodec } from "../../wire/transport.ts";

const IN_FLIGHT_MAX = 64;

export interface Requests {
  readonly inFlight: { count: number };
  /** Calls `reply` at most once. Leaving a request unanswered tells the peer to try again. */
  serve(body: Buffer, connection: Connection, reply: (body: Buffer) => void): Promise<void>;
}

/** A connection to the request port, on either transport. It reads only as fast as its requests are answered. */
export class RequestConnection implements Protocol {
  private codec: Codec | undefined;
  private inFlight = 0;
  private awaitingRoom = false;

  constructor(
    private readonly context: Context,
    private readonly connection: Connection,
    private readonly requests: Requests,
  ) {}

  read(): void {
    const { connection } = this;
    while (connection.open && connection.inbox.bytes.length > 0) {
      if (!this.mayRead()) {
        connection.pause();
        return;
      }
      this.codec ??= openCodec(
        detectTransport(connection.inbox),
        "ROUTER",
        connection.inbox,
        this.context.budget.messageBytesMax,
        (bytes) => connection.send(bytes),
      );
      const message = this.codec.next();
      if (!message) return;
      void this.serve(this.codec, message);
    }
  }

  drained(): void {
    this.connection.resume();
  }

  private mayRead(): boolean {
    const quota = this.context.budget.quotas.requests;
    if (quota.full && !this.awaitingRoom) {
      this.awaitingRoom = true;
      quota.whenRoom(() => {
        this.awaitingRoom = false;
        this.connection.resume();
      });
    }
    return !quota.full && this.inFlight < IN_FLIGHT_MAX && !this.connection.congested && !this.context.life.stopping;
  }

  private async serve(codec: Codec, { route, body }: Message): Promise<void> {
    const { connection, requests } = this;
    this.inFlight++;
    requests.inFlight.count++;
    try {
      await requests.serve(body, connection, (reply) => connection.send(codec.encode(route, reply)));
    } catch (error) {
      if (error instanceof PeerError) connection.fail(error);
      else if (!(error instanceof StoreError)) this.warnUnanswered(error);
    }
    this.inFlight--;
    requests.inFlight.count--;
    connection.resume();
  }

  private warnUnanswered(error: unknown): void {
    const details = { peer: this.connection.pipe.remote, cause: messageOf(error) };
    this.context.warnings.add("left requests unanswered, so that their senders try again", details);
  }
}
