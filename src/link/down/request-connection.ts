import type { Connection, Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { messageOf } from "../../observe/message.ts";
import { StoreError } from "../../store/store.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { type Codec, detectTransport, type Message, openCodec } from "../../wire/transport.ts";
import type { Pinged } from "./pings.ts";
import { Sender, type SenderParts } from "./sender.ts";

const IN_FLIGHT_MAX = 64;

export interface Requests {
  readonly inFlight: { count: number };
  /** Calls `reply` at most once. Leaving a request unanswered tells the peer to try again. */
  serve(body: Buffer, connection: Connection, sender: Sender, reply: (body: Buffer) => void): Promise<void>;
}

/** A connection to the request port, on either transport. It reads only as fast as its requests are answered. */
export class RequestConnection implements Protocol, Pinged {
  unanswered = 0;
  unread = false;
  private peer: { codec: Codec; sender: Sender } | undefined;
  private inFlight = 0;
  private awaitingRoom = false;

  constructor(
    private readonly context: Context,
    readonly connection: Connection,
    private readonly requests: Requests,
    private readonly parts: SenderParts,
  ) {}

  read(): void {
    const { connection } = this;
    this.unanswered = 0;
    this.unread = false;
    while (connection.open && connection.inbox.bytes.length > 0) {
      if (!this.mayRead()) {
        this.unread = true;
        connection.pause();
        return;
      }
      this.peer ??= this.meet();
      const { codec, sender } = this.peer;
      const message = codec.next();
      if (!message) {
        if (codec.identity) sender.greeted(codec.identity);
        return;
      }
      sender.spoke();
      void this.serve(codec, sender, message);
    }
  }

  drained(): void {
    this.connection.resume();
  }

  closed(reason: string): void {
    this.peer?.sender.ended(reason);
  }

  private meet(): { codec: Codec; sender: Sender } {
    const { connection, context } = this;
    const transport = detectTransport(connection.inbox);
    const send = (bytes: Buffer): void => connection.send(bytes);
    return {
      codec: openCodec(transport, "ROUTER", connection.inbox, context.budget.messageBytesMax, send),
      sender: new Sender(context.io.clock, this.parts, this, transport),
    };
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

  private async serve(codec: Codec, sender: Sender, { route, body }: Message): Promise<void> {
    const { connection, requests } = this;
    this.inFlight++;
    requests.inFlight.count++;
    try {
      await requests.serve(body, connection, sender, (reply) => connection.send(codec.encode(route, reply)));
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
