import type { Connection, Protocol, Saved } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { NO_HEAD } from "../../wire/frames.ts";
import { pack } from "../../wire/msgpack.ts";
import { type Codec, type CodecState, envelopeOfPublish, openCodec, type Transport } from "../../wire/transport.ts";
import { ZMTP_PING } from "../../wire/zmtp.ts";
import { Heartbeat } from "../heartbeat.ts";
import { HANDED_OVER, keptAs } from "./kept-connections.ts";

/** The empty topic: a master with `zmq_filtering` then sends every copy, and the store drops the repeats. */
const SUBSCRIBE_TO_ALL = Buffer.of(1);

export interface SubscriptionOptions {
  /** A state is that of a subscription which the last program started. */
  transport: Transport | CodecState;
  /** The envelope with which a TCP subscriber names itself. */
  introduction?: Record<string, unknown>;
  beatMs: number;
  published(envelope: Buffer): void;
}

/** A connection to a stock master's publish port. */
export class Subscription implements Protocol {
  /** The key of the uplink that keeps it through a restart in place. */
  keeper: string | undefined;
  private readonly codec: Codec;
  private readonly heartbeat: Heartbeat | undefined;
  private subscribed: boolean;
  private readonly end = Promise.withResolvers<string>();
  private readonly start = Promise.withResolvers<void>();
  readonly ended = this.end.promise;
  /** Resolves once the master has been asked for its publishes. */
  readonly started = this.start.promise;

  constructor(
    { io, budget }: Context,
    readonly connection: Connection,
    private readonly options: SubscriptionOptions,
  ) {
    const send = (bytes: Buffer): void => connection.send(bytes);
    this.subscribed = typeof options.transport !== "string";
    this.codec = openCodec(options.transport, "SUB", connection.inbox, budget.messageBytesMax, send);
    // Salt's TCP publisher answers nothing. There the kernel's keepalive does this work.
    if (this.codec.transport === "zeromq") {
      this.heartbeat = new Heartbeat(io.clock, options.beatMs, connection, () => this.codec.ready && send(ZMTP_PING));
    }
    connection.protocol = this;
    this.subscribeWhenReady();
  }

  read(): void {
    this.heartbeat?.heard();
    for (let message = this.codec.next(); message; message = this.codec.next()) {
      this.options.published(envelopeOfPublish(message));
    }
    this.subscribeWhenReady();
  }

  closed(reason: string): void {
    this.heartbeat?.stop();
    this.end.resolve(reason);
  }

  save(): Saved | undefined {
    if (this.keeper === undefined) return undefined;
    this.closed(HANDED_OVER);
    return keptAs({ uplink: this.keeper, port: "publishes", codec: this.codec.save(), asked: [] });
  }

  private subscribeWhenReady(): void {
    const { codec } = this;
    if (this.subscribed || !codec.ready) return;
    this.subscribed = true;
    const tcp = codec.transport === "tcp";
    this.connection.send(
      tcp ? codec.encode([NO_HEAD], pack(this.options.introduction)) : codec.encode([], SUBSCRIBE_TO_ALL),
    );
    this.start.resolve();
  }
}
