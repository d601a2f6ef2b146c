/** The publish port: stock minions and syndics, on either transport. */
import { type Connection, PEER_CLOSED, type Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { Feed, type FeedReader } from "../../flow/feed.ts";
import type { Cancel } from "../../io/io.ts";
import { Fields } from "../../wire/fields.ts";
import { type Codec, detectTransport, encodePublish, openCodec, type PublishForm } from "../../wire/transport.ts";
import { type Attendance, addressOf, type Seat } from "./attendance.ts";
import { type Pinged, type Pings, UNANSWERED } from "./pings.ts";

const MESSAGE_BYTES_MAX = 16 * 1024;
/** ZeroMQ speaks at once. A TCP minion that has reconnected may never speak, and still wants its jobs. */
const SILENCE_MS = 1000;
const SUBSCRIBE = 1;
/** For any other reason it is the master that closes, on a peer that may live on. */
const PEER_GONE = [PEER_CLOSED, UNANSWERED];

export interface Audience {
  /** Spares the others, of those that have said who they are. Undefined spares nobody. */
  ids: ReadonlySet<string> | undefined;
  /** A later subscriber may be a minion that the caller was told is absent. */
  subscribedBy: number;
}

interface Broadcast {
  envelope: Buffer;
  audience: Audience;
  encoded: Map<PublishForm, Buffer>;
}

export interface SubscriberParts {
  attendance: Attendance;
  pings: Pings;
  /** Whose proof a TCP subscriber's first message holds, if it can be opened. */
  identify(sealed: Buffer): Promise<string | undefined>;
}

export class Subscribers {
  private readonly feed: Feed<Broadcast>;

  constructor(
    private readonly context: Context,
    private readonly parts: SubscriberParts,
  ) {
    this.feed = new Feed(context.io.clock, [context.budget.quotas.publishes]);
    context.life.drainUntil(() => this.feed.flushed);
  }

  get count(): number {
    return this.feed.readerCount;
  }

  accept(connection: Connection): void {
    connection.protocol = new Subscriber(this.context, connection, this.feed, this.parts);
  }

  send(envelope: Buffer, audience: Audience): void {
    // It may come to be encoded for each of the three forms.
    this.feed.push(
      this.context.budget.quotas.publishes,
      { envelope, audience, encoded: new Map() },
      4 * envelope.length,
    );
  }
}

class Subscriber implements Protocol, FeedReader<Broadcast>, Pinged {
  readonly sharesBytes = true;
  unanswered = 0;
  private codec: Codec | undefined;
  private form: PublishForm | undefined;
  private id: string | undefined;
  private introduced = false;
  /** Undefined until presence counts it. */
  private seat: Seat | undefined;
  private readonly cancelSilence: Cancel;

  constructor(
    private readonly context: Context,
    readonly connection: Connection,
    private readonly feed: Feed<Broadcast>,
    private readonly parts: SubscriberParts,
  ) {
    this.cancelSilence = context.io.clock.after(SILENCE_MS, () => {
      this.subscribe("tcp");
      this.takeSeat();
    });
  }

  read(): void {
    const { connection } = this;
    const { inbox } = connection;
    this.unanswered = 0;
    this.codec ??= openCodec(detectTransport(inbox), "PUB", inbox, MESSAGE_BYTES_MAX, (bytes) =>
      connection.send(bytes),
    );
    if (this.codec.transport === "tcp") this.subscribe("tcp");
    else this.notSilent();

    for (let message = this.codec.next(); message; message = this.codec.next()) {
      if (this.codec.transport === "tcp") this.introduce(new Fields(message.body, "a subscriber's first message"));
      else if (message.body[0] === SUBSCRIBE) this.subscribeToTopic(message.body.length > 1);
    }
  }

  drained(): void {
    this.feed.wake();
  }

  closed(reason: string): void {
    this.cancelSilence();
    this.unsubscribe();
    this.parts.pings.peers.delete(this);
    this.seat?.ended(reason, !PEER_GONE.includes(reason));
  }

  encode({ envelope, audience, encoded }: Broadcast): Buffer | undefined {
    if (!this.form || (this.seat?.since ?? Number.POSITIVE_INFINITY) > audience.subscribedBy) return undefined;
    if (this.id !== undefined && audience.ids?.has(this.id) === false) return undefined;
    return encoded.getOrInsertComputed(this.form, (form) => encodePublish(form, envelope));
  }

  lost(count: number): void {
    const details = { id: this.id, peer: this.connection.pipe.remote, missed: count };
    this.context.warnings.add("closed subscribers that fell behind and missed jobs", details);
    this.connection.close("it fell behind");
  }

  private subscribe(form: PublishForm): void {
    const isNew = this.form === undefined;
    this.form = form;
    if (isNew && this.connection.open) this.feed.add(this);
  }

  private subscribeToTopic(filtered: boolean): void {
    this.subscribe(filtered ? "zeromq-filtered" : "zeromq");
    this.takeSeat();
    if (this.connection.open) this.parts.pings.peers.add(this);
  }

  /** A ZeroMQ peer whose greeting was slow to come was taken for a silent one. */
  private notSilent(): void {
    this.cancelSilence();
    if (this.form === "tcp") this.unsubscribe();
  }

  private takeSeat(): void {
    if (this.connection.open) this.seat ??= this.parts.attendance.subscribed(addressOf(this.connection), this.id);
  }

  private identified(id: string | undefined): void {
    const nameless = this.seat;
    if (!this.connection.open || (nameless && id === undefined)) return;
    this.id = id;
    this.seat = undefined;
    this.takeSeat();
    nameless?.ended("it said who it is", true);
  }

  private unsubscribe(): void {
    this.form = undefined;
    this.feed.remove(this);
  }

  /** One that cannot be identified, as after a change of key, is treated like a ZeroMQ one. */
  private introduce(envelope: Fields): void {
    const sealed = envelope.bytes("load");
    if (this.introduced || !sealed) return;
    this.introduced = true;
    this.parts.identify(sealed).then(
      (id) => this.identified(id),
      (error) => this.connection.fail(error),
    );
  }
}
