import { z } from "zod";
import type { Connection, Protocol, Saved } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { messageOf } from "../../observe/message.ts";
import { StoreError } from "../../store/store.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { type Codec, CodecState, detectTransport, type Message, openCodec } from "../../wire/transport.ts";
import type { Pinged } from "./pings.ts";
import { Sender, type SenderParts, SenderState } from "./sender.ts";

const IN_FLIGHT_MAX = 64;

const KIND = "requests";
const State = z.object({
  peer: z.object({ codec: CodecState, sender: SenderState }).optional(),
  owed: z.array(z.object({ route: z.array(z.instanceof(Buffer)), body: z.instanceof(Buffer) })),
});

export interface Line {
  readonly connection: Connection;
  /** The request's bytes are not needed again. If a restart cuts it short, its sender must try again. */
  letGo(body: Buffer): void;
  /** Call while the connection is open. */
  untilClosed(): Promise<void>;
}

export interface Requests {
  readonly inFlight: { count: number };
  /** Calls `reply` at most once. Leaving a request unanswered tells the peer to try again. */
  serve(body: Buffer, line: Line, sender: Sender, reply: (body: Buffer) => void): Promise<void> | undefined;
}

/** A connection to the request port, on either transport. It reads only as fast as its requests are answered. */
export class RequestConnection implements Protocol, Pinged, Line {
  unanswered = 0;
  unread = false;
  private peer: { codec: Codec; sender: Sender } | undefined;
  private inFlight = 0;
  private awaitingRoom = false;
  /** Requests without a reply yet. After a restart in place, the next program serves them again. */
  private readonly owed: Message[] = [];
  private heard = true;
  private closing: PromiseWithResolvers<void> | undefined;

  constructor(
    private readonly context: Context,
    readonly connection: Connection,
    private readonly requests: Requests,
    private readonly parts: SenderParts,
  ) {}

  static resumeAll(context: Context, requests: Requests, parts: SenderParts): void {
    context.handover.claim(KIND, State, (connection, { peer, owed }) => {
      const resumed = new RequestConnection(context, connection, requests, parts);
      connection.protocol = resumed;
      if (!peer) return;
      const { codec, sender } = resumed.meet(peer.codec);
      sender.resume(peer.sender, codec.identity);
      context.handover.whenClaimed(() => {
        for (const message of owed) void resumed.serve(codec, sender, message);
      });
    });
  }

  /** The id of the daemon that keeps this connection, if one does. */
  get keeper(): string | undefined {
    return this.peer?.sender.id;
  }

  /** Whether it has been in use since the last call. */
  stirred(): boolean {
    const { heard } = this;
    this.heard = this.inFlight > 0 || this.unread || this.connection.congested;
    return heard || this.heard;
  }

  read(): void {
    const { connection } = this;
    this.heard = true;
    this.unanswered = 0;
    this.unread = false;
    while (connection.open && connection.inbox.bytes.length > 0) {
      if (!this.mayRead()) {
        this.unread = true;
        connection.pause();
        return;
      }
      const { codec, sender } = this.peer ?? this.meet({ transport: detectTransport(connection.inbox) });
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
    this.closing?.resolve();
  }

  untilClosed(): Promise<void> {
    this.closing ??= Promise.withResolvers();
    return this.closing.promise;
  }

  save(): Saved {
    const { peer } = this;
    // The state is packed later. By then a request may have ended here, with a reply that can no longer be sent.
    const owed = this.owed.map(({ route, body }) => ({ route, body }));
    return { kind: KIND, state: { peer: peer && { codec: peer.codec.save(), sender: peer.sender.save() }, owed } };
  }

  letGo(body: Buffer): void {
    const message = this.owed.find((each) => each.body === body);
    if (!message) return;
    this.settle(message);
    Object.assign(message, { body: Buffer.alloc(0), route: message.route.map((part) => Buffer.from(part)) });
  }

  private meet(from: CodecState): { codec: Codec; sender: Sender } {
    const { connection, context } = this;
    const send = (bytes: Buffer): void => connection.send(bytes);
    this.peer = {
      codec: openCodec(from, "ROUTER", connection.inbox, context.budget.messageBytesMax, send),
      sender: new Sender(context.io.clock, this.parts, this, from.transport),
    };
    return this.peer;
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

  private async serve(codec: Codec, sender: Sender, message: Message): Promise<void> {
    const { connection, requests } = this;
    this.inFlight++;
    requests.inFlight.count++;
    this.owed.push(message);
    try {
      await requests.serve(message.body, this, sender, (reply) => {
        this.settle(message);
        connection.send(codec.encode(message.route, reply));
      });
    } catch (error) {
      if (error instanceof PeerError) connection.fail(error);
      else if (!(error instanceof StoreError)) this.warnUnanswered(error);
    }
    if (!this.context.life.restarting) this.settle(message);
    this.inFlight--;
    requests.inFlight.count--;
    connection.resume();
  }

  private settle(message: Message): void {
    const index = this.owed.indexOf(message);
    if (index < 0) return;
    // `splice` would make an array for each request.
    this.owed.copyWithin(index, index + 1);
    this.owed.pop();
  }

  private warnUnanswered(error: unknown): void {
    const details = { peer: this.connection.pipe.remote, cause: messageOf(error) };
    this.context.warnings.add("left requests unanswered, so that their senders try again", details);
  }
}
