/**
 * One connection between two Brine peers, the same at both ends. Each lane is a stream of messages with a credit of
 * its own, in bytes, which comes back when the peer has committed them. Messages travel in chunks, so a large one
 * holds up only its lane. Acknowledgements and heartbeats need no credit.
 */
import { version as release } from "../../../package.json";
import type { Connection, Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Turn } from "../../flow/turns.ts";
import { takeWithLength } from "../../wire/frames.ts";
import { NIL, pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { Heartbeat } from "../heartbeat.ts";
import { type FrameCipher, TAG_BYTES } from "./frame-cipher.ts";
import { CHUNK_BYTES, CREDIT_MAX, IncomingLane, OutgoingLane, UNASKED_BYTES_MAX } from "./lanes.ts";
import {
  Ack,
  Ask,
  Beat,
  type Greeting,
  isTreeLane,
  LINK_LANES,
  LINK_VERSION,
  type LinkLane,
  parse,
  Resume,
  type StoredLane,
  type TreeLane,
} from "./messages.ts";

/** A frame's first byte. The second is its lane. */
const FRAME = { chunk: 0, lastChunk: 1, ack: 2, beat: 3, resume: 4, ask: 5, grant: 6 } as const;

const FRAME_BYTES_MAX = 2 + CHUNK_BYTES + TAG_BYTES;
const CREDIT_MIN = 64 * 1024;
/** What a message may hold beside its largest item. */
const MESSAGE_SLACK_BYTES = 512 * 1024;
/** A turn that is granted and not used keeps other peers waiting. */
const UNUSED_TURN_BEATS_MAX = 12;
/** Covers two clocks that drift apart by 200 parts in a million. */
const DRIFT = 0.0002;

export interface LinkEvents {
  resumed?(after: number): void;
  /** The link counts the message's memory until it is acknowledged. */
  message(lane: StoredLane, message: Buffer): void;
  /** The peer has committed the lane's oldest `messages`. */
  acknowledged(lane: StoredLane, messages: number, refused: number[]): void;
  closed(reason: string): void;
}

/** Whoever uses a tree lane at this end: to receive, or to send. */
export interface LaneUser {
  message?(message: Buffer): void;
  acknowledged?(): void;
}

/** A message that is ready, and what its owner must note if it goes. */
export interface Outgoing {
  message: Buffer;
  sent(): void;
}

/** The links share a quota, so each gets less as there are more. */
function creditToGive({ links }: Context): number {
  const share = links.quota.bytesMax / (2 * LINK_LANES.length * (links.connections.size + 1));
  return Math.floor(Math.min(CREDIT_MAX, Math.max(CREDIT_MIN, share)));
}

/** What an offer and a welcome both say. */
export function greeting(context: Context, store: string, heartbeatSeconds: number): Omit<Greeting, "relay"> {
  return {
    version: LINK_VERSION,
    release,
    store,
    nonce: context.io.random.bytes(16).toString("hex"),
    heartbeat_ms: Math.max(10, heartbeatSeconds * 1000),
    item_bytes: context.budget.messageBytesMax,
    credit: creditToGive(context),
  };
}

export class Link implements Protocol {
  /** The largest item that both ends have room for. */
  readonly itemBytesMax: number;
  /** The newest that both ends speak. */
  readonly version: number;
  /** The version of Brine at the other end, if it says. */
  readonly peerRelease: string | undefined;
  private credit: number;
  private readonly beatMs: number;
  private readonly heartbeat: Heartbeat;
  private readonly outgoing = new Map<LinkLane, OutgoingLane>();
  private readonly incoming = new Map<LinkLane, IncomingLane>();
  private readonly users = new Map<TreeLane, LaneUser>();
  private readonly awaitedTurns = new Set<Turn>();
  /** The peer's clock is at least this far ahead of ours. */
  private peerClockLead = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly context: Context,
    readonly connection: Connection,
    private readonly ciphers: { sending: FrameCipher; receiving: FrameCipher },
    greetings: { ours: Greeting; theirs: Greeting },
    private readonly events: LinkEvents,
  ) {
    this.version = Math.min(greetings.ours.version, greetings.theirs.version);
    this.peerRelease = greetings.theirs.release;
    this.credit = greetings.theirs.credit;
    this.itemBytesMax = Math.min(greetings.ours.item_bytes, greetings.theirs.item_bytes);
    this.beatMs = Math.min(greetings.ours.heartbeat_ms, greetings.theirs.heartbeat_ms);
    const { clock } = context.io;
    this.heartbeat = new Heartbeat(clock, this.beatMs, connection, () => {
      this.sendFrame(FRAME.beat, "jobs", pack({ clock: clock.steady() }));
      if (this.incoming.values().some((lane) => lane.beat() > UNUSED_TURN_BEATS_MAX)) {
        connection.fail(new PeerError("the peer did not send the large message that it asked to"));
      }
    });
    connection.protocol = this;
  }

  get hasTreeLanes(): boolean {
    return this.version >= 2;
  }

  /** Whether everything sent has been committed, and everything received acknowledged. */
  get idle(): boolean {
    return [...this.outgoing.values(), ...this.incoming.values()].every(({ idle }) => idle);
  }

  /**
   * One of our moments on the peer's clock, erring early. The clocks need not agree: this is the time left, counted
   * from the peer's last heartbeat, so time spent in transit is charged too.
   */
  onPeerClock(steadyMs: number): number {
    return steadyMs + this.peerClockLead;
  }

  resume(after: number): void {
    this.sendFrame(FRAME.resume, "jobs", pack({ after, clock: this.context.io.clock.steady() }));
  }

  /** A message on a tree lane that nobody receives from closes the link. */
  use(lane: TreeLane, user: LaneUser): void {
    this.users.set(lane, user);
  }

  /** While there is any credit, one message of any allowed size may be sent. */
  hasCredit(lane: LinkLane, afterBytes = 0): boolean {
    return this.connection.open && this.outgoingLane(lane).inFlightBytes + afterBytes < this.credit;
  }

  /** Sends a message that is small, if there is credit. Says whether it did. */
  trySend(lane: LinkLane, outgoing: Outgoing): boolean {
    if (!this.hasCredit(lane) || outgoing.message.length > UNASKED_BYTES_MAX) return false;
    this.send(lane, outgoing);
    return true;
  }

  /** Sends what `read` gives. A large message is let go while it waits for its turn, and then read again. */
  async sendFrom(lane: LinkLane, read: () => Promise<Outgoing | undefined>): Promise<void> {
    if (!this.hasCredit(lane)) return;
    const bytes = await read().then((outgoing) => outgoing && !this.trySend(lane, outgoing) && outgoing.message.length);
    if (!bytes || !this.hasCredit(lane)) return;
    const turn = this.context.budget.turns.sending.request(bytes);
    this.awaitedTurns.add(turn);
    try {
      await turn.granted;
      const outgoing = await read();
      if (outgoing && this.hasCredit(lane) && this.awaitedTurns.delete(turn)) this.send(lane, outgoing, turn);
    } finally {
      if (this.awaitedTurns.delete(turn)) turn.end();
    }
  }

  acknowledge(lane: LinkLane, messages: number, refused: number[]): void {
    this.incoming.get(lane)?.acknowledge(messages);
    this.sendFrame(FRAME.ack, lane, pack({ messages, refused, credit: creditToGive(this.context) }));
  }

  read(): void {
    this.heartbeat.heard();
    while (this.connection.open) {
      const sealed = takeWithLength(this.connection.inbox, FRAME_BYTES_MAX);
      if (!sealed) return;
      const frame = this.ciphers.receiving.open(sealed);
      const lane = LINK_LANES[frame[1] ?? -1];
      if (!lane) throw new PeerError("a frame names an unknown lane");
      this.receive(frame[0], lane, frame.subarray(2));
    }
  }

  /** Lanes alternate, a chunk each. */
  drained(): void {
    for (let sent = true; sent; ) {
      sent = false;
      for (const [lane, outgoing] of this.outgoing) {
        const step = this.connection.congested ? undefined : outgoing.next();
        if (!step) continue;
        if ("ask" in step) this.sendFrame(FRAME.ask, lane, pack({ bytes: step.ask }));
        else this.sendFrame(step.last ? FRAME.lastChunk : FRAME.chunk, lane, step.chunk);
        sent = true;
      }
    }
  }

  closed(reason: string): void {
    this.heartbeat.stop();
    for (const turn of this.awaitedTurns) turn.end();
    for (const lane of [...this.outgoing.values(), ...this.incoming.values()]) lane.close();
    this.events.closed(reason);
  }

  private send(lane: LinkLane, { message, sent }: Outgoing, turn?: Turn): void {
    sent();
    this.outgoingLane(lane).add(message, turn);
    this.drained();
  }

  private receive(type: number | undefined, lane: LinkLane, payload: Buffer): void {
    if (type === FRAME.chunk || type === FRAME.lastChunk) {
      const message = this.incomingLane(lane).add(payload, type === FRAME.lastChunk);
      if (message) this.deliver(lane, message);
    } else if (type === FRAME.ack) {
      const { messages, refused, credit } = parse(Ack, payload, "an acknowledgement");
      this.outgoingLane(lane).acknowledged(messages);
      this.credit = credit;
      if (isTreeLane(lane)) this.users.get(lane)?.acknowledged?.();
      else this.events.acknowledged(lane, messages, refused);
    } else if (type === FRAME.ask) {
      this.grantInTurn(lane, parse(Ask, payload, "a request for a turn").bytes);
    } else if (type === FRAME.grant) {
      this.outgoingLane(lane).granted();
      this.drained();
    } else if (type === FRAME.beat) {
      this.notePeerClock(parse(Beat, payload, "a heartbeat").clock);
    } else if (type === FRAME.resume) {
      const { after, clock } = parse(Resume, payload, "a request to resume");
      this.notePeerClock(clock);
      this.events.resumed?.(after);
    }
  }

  private deliver(lane: LinkLane, message: Buffer): void {
    if (!isTreeLane(lane)) {
      this.events.message(lane, message);
      return;
    }
    const user = this.users.get(lane);
    if (!user?.message) throw new PeerError(`the peer may not send on the ${lane} lane`);
    user.message(message);
  }

  private grantInTurn(lane: LinkLane, bytes: number): void {
    const bytesMax = this.context.budget.messageBytesMax + MESSAGE_SLACK_BYTES;
    if (bytes > bytesMax) throw new PeerError(`a message is larger than the limit of ${bytesMax} bytes`);
    this.incomingLane(lane)
      .ask(bytes)
      .then(
        () => this.sendFrame(FRAME.grant, lane, NIL),
        (error) => this.connection.fail(error),
      );
  }

  /** The reading that spent least time in transit gives the best bound. */
  private notePeerClock(reading: number): void {
    const lead = reading - this.context.io.clock.steady();
    this.peerClockLead = Math.max(lead, this.peerClockLead - this.beatMs * DRIFT);
  }

  private sendFrame(type: number, lane: LinkLane, payload: Buffer): void {
    const frame = Buffer.concat([Buffer.of(type, LINK_LANES.indexOf(lane)), payload]);
    this.connection.send(this.ciphers.sending.seal(frame));
  }

  private outgoingLane(lane: LinkLane): OutgoingLane {
    return this.outgoing.getOrInsertComputed(lane, () => new OutgoingLane(this.connection));
  }

  private incomingLane(lane: LinkLane): IncomingLane {
    const { receiving } = this.context.budget.turns;
    return this.incoming.getOrInsertComputed(lane, () => new IncomingLane(this.connection, receiving));
  }
}
