/** One stock minion or syndic on the publish port, on either transport. */
import { z } from "zod";
import { type Connection, PEER_CLOSED, type Protocol, type Saved } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Feed, FeedReader } from "../../flow/feed.ts";
import type { Cancel } from "../../io/io.ts";
import { Fields } from "../../wire/fields.ts";
import {
  type Codec,
  CodecState,
  detectTransport,
  encodePublish,
  openCodec,
  type PublishForm,
} from "../../wire/transport.ts";
import { type Attendance, addressOf, type Seat } from "./attendance.ts";
import { type Pinged, type Pings, UNANSWERED } from "./pings.ts";

const MESSAGE_BYTES_MAX = 16 * 1024;
/** ZeroMQ speaks at once. A TCP minion that has reconnected may never speak, and still wants its jobs. */
const SILENCE_MS = 1000;
const SUBSCRIBE = 1;
/** For any other reason it is the master that closes, on a peer that may live on. */
const PEER_GONE = [PEER_CLOSED, UNANSWERED];

export const SUBSCRIBER = "subscriber";
export const SubscriberState = z.object({
  codec: CodecState.optional(),
  form: z.enum(["tcp", "zeromq", "zeromq-filtered"]).optional(),
  id: z.string().optional(),
  introduced: z.boolean(),
  proof: z.instanceof(Buffer).optional(),
  seatedSince: z.number().optional(),
});
type State = z.infer<typeof SubscriberState>;

export interface Audience {
  /** Spares the others, of those that have said who they are. Undefined spares nobody. */
  ids: ReadonlySet<string> | undefined;
  /** A later subscriber may be a minion that the caller was told is absent. */
  subscribedBy: number;
}

export interface Broadcast {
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

export class Subscriber implements Protocol, FeedReader<Broadcast>, Pinged {
  readonly sharesBytes = true;
  unanswered = 0;
  private codec: Codec | undefined;
  private form: PublishForm | undefined;
  private id: string | undefined;
  private introduced = false;
  /** Its first message, while that is being checked. */
  private proof: Buffer | undefined;
  /** Undefined until presence counts it. */
  private seat: Seat | undefined;
  private readonly cancelSilence: Cancel;

  constructor(
    private readonly context: Context,
    readonly connection: Connection,
    private readonly feed: Feed<Broadcast>,
    private readonly parts: SubscriberParts,
    private readonly connected: { count: number },
  ) {
    connected.count++;
    this.cancelSilence = context.io.clock.after(SILENCE_MS, () => {
      this.subscribe("tcp");
      this.takeSeat();
    });
  }

  read(): void {
    this.unanswered = 0;
    this.codec ??= this.open({ transport: detectTransport(this.connection.inbox) });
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
    this.connected.count--;
    this.cancelSilence();
    this.unsubscribe();
    this.parts.pings.peers.delete(this);
    this.seat?.ended(reason, !PEER_GONE.includes(reason));
  }

  save(): Saved {
    const { form, id, introduced, proof } = this;
    const state: State = { codec: this.codec?.save(), form, id, introduced, proof, seatedSince: this.seat?.since };
    return { kind: SUBSCRIBER, state };
  }

  resume({ codec, form, id, introduced, proof, seatedSince }: State): void {
    this.codec = codec && this.open(codec);
    this.id = id;
    this.introduced = introduced;
    if (form) this.subscribe(form);
    if (seatedSince !== undefined) this.takeSeat(seatedSince);
    if (this.seat || codec?.transport === "zeromq") this.cancelSilence();
    if (form && form !== "tcp") this.parts.pings.peers.add(this);
    if (proof) this.context.handover.whenClaimed(() => this.check(proof));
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

  private open(from: CodecState): Codec {
    const { connection } = this;
    return openCodec(from, "PUB", connection.inbox, MESSAGE_BYTES_MAX, (bytes) => connection.send(bytes));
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

  private takeSeat(since?: number): void {
    if (this.connection.open)
      this.seat ??= this.parts.attendance.subscribed(addressOf(this.connection), this.id, since);
  }

  private identified(id: string | undefined): void {
    const nameless = this.seat;
    this.proof = undefined;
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
    this.check(sealed);
  }

  private check(proof: Buffer): void {
    this.proof = proof;
    this.parts.identify(proof).then(
      (id) => this.identified(id),
      (error) => this.connection.fail(error),
    );
  }
}
