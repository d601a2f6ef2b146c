import type { Connection, Protocol, Saved } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { PeerError } from "../../wire/peer-error.ts";
import {
  type Codec,
  type CodecState,
  openCodec,
  type Route,
  requestRoute,
  type Transport,
} from "../../wire/transport.ts";
import type { Ticket } from "./errand.ts";
import { HANDED_OVER, keptAs } from "./kept-connections.ts";

/** Only a pillar is larger. */
const REPLY_BYTES_MAX = 64 * 1024;

interface Asking {
  route: Route;
  unsent?: Buffer | undefined;
  ticket?: Ticket | undefined;
  reply: PromiseWithResolvers<Buffer>;
}

/** A connection to a master's request port. On ZeroMQ it takes one request at a time. */
export class RequestClient implements Protocol {
  onHeard: (() => void) | undefined;
  /** While set, what follows a reply is left in the inbox: a Brine master's heartbeats are not in Salt's framing. */
  offering = false;
  /** The key of the uplink that keeps it through a restart in place. */
  keeper: string | undefined;
  private readonly codec: Codec;
  private readonly asking = new Set<Asking>();
  private readonly end = Promise.withResolvers<string>();
  /** Resolves with the reason, unless the connection has been given to another protocol. */
  readonly ended = this.end.promise;

  constructor(
    private readonly context: Context,
    readonly connection: Connection,
    from: Transport | CodecState,
    replyBytesMax = REPLY_BYTES_MAX,
  ) {
    this.codec = openCodec(from, "REQ", connection.inbox, replyBytesMax, (bytes) => connection.send(bytes));
    connection.protocol = this;
  }

  get transport(): Transport {
    return this.codec.transport;
  }

  ask(body: Buffer, timeoutMs: number, ticket?: Ticket): Promise<Buffer> {
    const route = requestRoute(this.transport, this.context.io.random.bytes(16).toString("hex"));
    return this.replyTo({ route, unsent: body, ticket }, timeoutMs);
  }

  /** A reply that is late closes the connection, so that it cannot be taken for the next one. */
  replyTo(request: Omit<Asking, "reply">, timeoutMs: number): Promise<Buffer> {
    if (!this.connection.open) return Promise.reject(new Error(this.connection.closeReason));
    const reply = Promise.withResolvers<Buffer>();
    this.asking.add({ ...request, reply });
    this.sendWhenReady();
    return reply.promise.finally(
      this.context.io.clock.after(timeoutMs, () => this.connection.close(`no reply within ${timeoutMs / 1000} s`)),
    );
  }

  read(): void {
    this.onHeard?.();
    // The reply is left to the next program, so nothing more is sent by this one.
    if (this.context.life.restarting) return;
    for (let message = this.codec.next(); message; message = this.codec.next()) {
      const [head] = message.route;
      const asked = this.asking.values().find(({ route }) => head && route[0]?.equals(head));
      if (!asked) throw new PeerError("the master answered a request that was not made");
      this.asking.delete(asked);
      asked.reply.resolve(message.body);
      if (this.offering) return;
    }
    this.sendWhenReady();
  }

  closed(reason: string): void {
    for (const { reply } of this.asking) reply.reject(new Error(reason));
    this.asking.clear();
    this.end.resolve(reason);
  }

  save(): Saved | undefined {
    if (this.keeper === undefined) return undefined;
    const asked = Array.from(this.asking, ({ route, ticket }) => ({ route: [...route], ticket }));
    this.closed(HANDED_OVER);
    return keptAs({ uplink: this.keeper, port: "requests", codec: this.codec.save(), asked });
  }

  private sendWhenReady(): void {
    for (const asking of this.codec.ready ? this.asking : []) {
      if (asking.unsent) this.connection.send(this.codec.encode(asking.route, asking.unsent));
      asking.unsent = undefined;
    }
  }
}
