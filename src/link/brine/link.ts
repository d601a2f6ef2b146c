/**
 * One connection between two Brine peers, the same at both ends. Each lane is a stream of messages with a credit of
 * its own, in bytes, which comes back when the peer has committed them. Messages travel in chunks, so a large one
 * holds up only its lane. Acknowledgements and heartbeats need no credit.
 */
import type { Connection, Protocol } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { takeWithLength } from "../../wire/frames.ts";
import { pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { Heartbeat } from "../heartbeat.ts";
import { type FrameCipher, TAG_BYTES } from "./frame-cipher.ts";
import { Ack, Beat, type Greeting, LINK_LANES, LINK_VERSION, type LinkLane, parse, Resume } from "./messages.ts";

/** A frame's first byte. The second is its lane. */
const FRAME = { chunk: 0, lastChunk: 1, ack: 2, beat: 3, resume: 4 } as const;

const CHUNK_BYTES = 64 * 1024;
const FRAME_BYTES_MAX = 2 + CHUNK_BYTES + TAG_BYTES;
const CREDIT_MIN = 64 * 1024;
const CREDIT_MAX = 1024 * 1024;
/** What a message may hold beside its largest item. */
const MESSAGE_SLACK_BYTES = 512 * 1024;
/** Covers two clocks that drift apart by 200 parts in a million. */
const DRIFT = 0.0002;

export interface LinkEvents {
  resumed?(after: number): void;
  /** The link counts the message's memory until it is acknowledged. */
  message(lane: LinkLane, message: Buffer): void;
  /** The peer has committed the lane's oldest `messages`. */
  acknowledged(lane: LinkLane, messages: number, refused: number[]): void;
  closed(reason: string): void;
}

class LaneState {
  /** Outgoing: messages or their remainders, and the sizes of those not yet acknowledged. */
  readonly unsent: { rest: Buffer; bytes: number }[] = [];
  readonly inFlight: number[] = [];
  inFlightBytes = 0;
  /** Incoming: the message so far, and the sizes of those not yet acknowledged. */
  chunks: Buffer[] = [];
  chunkBytes = 0;
  readonly received: number[] = [];
  receivedBytes = 0;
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
    store,
    nonce: context.io.random.bytes(16).toString("hex"),
    heartbeat_ms: Math.max(10, heartbeatSeconds * 1000),
    item_bytes: context.budget.messageBytesMax,
    credit: creditToGive(context),
  };
}

export class Link implements Protocol {
  readonly peerItemBytesMax: number;
  private credit: number;
  private readonly beatMs: number;
  private readonly heartbeat: Heartbeat;
  private readonly lanes = new Map<LinkLane, LaneState>();
  /** The peer's clock is at least this far ahead of ours. */
  private peerClockLead = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly context: Context,
    readonly connection: Connection,
    private readonly ciphers: { sending: FrameCipher; receiving: FrameCipher },
    greetings: { ours: Greeting; theirs: Greeting },
    private readonly events: LinkEvents,
  ) {
    this.credit = greetings.theirs.credit;
    this.peerItemBytesMax = greetings.theirs.item_bytes;
    this.beatMs = Math.min(greetings.ours.heartbeat_ms, greetings.theirs.heartbeat_ms);
    const { clock } = context.io;
    this.heartbeat = new Heartbeat(clock, this.beatMs, connection, () => {
      this.sendFrame(FRAME.beat, "jobs", pack({ clock: clock.steady() }));
    });
    connection.protocol = this;
  }

  /** Whether everything sent has been committed, and everything received acknowledged. */
  get idle(): boolean {
    return this.lanes.values().every(({ inFlight, received }) => inFlight.length + received.length === 0);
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

  /** While there is any credit, one message of any allowed size may be sent. */
  creditLeft(lane: LinkLane): number {
    return this.connection.open ? this.credit - this.lane(lane).inFlightBytes : 0;
  }

  send(lane: LinkLane, message: Buffer): void {
    const state = this.lane(lane);
    state.unsent.push({ rest: message, bytes: message.length });
    state.inFlight.push(message.length);
    state.inFlightBytes += message.length;
    this.connection.hold(message.length);
    this.drained();
  }

  acknowledge(lane: LinkLane, messages: number, refused: number[]): void {
    const state = this.lane(lane);
    const bytes = sum(state.received.splice(0, messages));
    state.receivedBytes -= bytes;
    this.connection.hold(-bytes);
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

  /** Lanes take turns, a chunk each. */
  drained(): void {
    for (let sent = true; sent; ) {
      sent = false;
      for (const [lane, { unsent }] of this.lanes) {
        const message = unsent[0];
        if (!message || this.connection.congested || !this.connection.open) continue;
        const chunk = message.rest.subarray(0, CHUNK_BYTES);
        message.rest = message.rest.subarray(chunk.length);
        if (message.rest.length === 0) this.connection.hold(-(unsent.shift()?.bytes ?? 0));
        this.sendFrame(message.rest.length > 0 ? FRAME.chunk : FRAME.lastChunk, lane, chunk);
        sent = true;
      }
    }
  }

  closed(reason: string): void {
    this.heartbeat.stop();
    this.lanes.clear();
    this.events.closed(reason);
  }

  private receive(type: number | undefined, lane: LinkLane, payload: Buffer): void {
    if (type === FRAME.chunk || type === FRAME.lastChunk) {
      this.receiveChunk(lane, payload, type === FRAME.lastChunk);
    } else if (type === FRAME.ack) {
      const { messages, refused, credit } = parse(Ack, payload, "an acknowledgement");
      const state = this.lane(lane);
      if (messages > state.inFlight.length) throw new PeerError("the peer acknowledged more than was sent");
      state.inFlightBytes -= sum(state.inFlight.splice(0, messages));
      this.credit = credit;
      this.events.acknowledged(lane, messages, refused);
    } else if (type === FRAME.beat) {
      this.notePeerClock(parse(Beat, payload, "a heartbeat").clock);
    } else if (type === FRAME.resume) {
      const { after, clock } = parse(Resume, payload, "a request to resume");
      this.notePeerClock(clock);
      this.events.resumed?.(after);
    }
  }

  private receiveChunk(lane: LinkLane, chunk: Buffer, last: boolean): void {
    const state = this.lane(lane);
    if (state.chunks.length === 0 && state.receivedBytes >= CREDIT_MAX) {
      throw new PeerError("the peer sent beyond its credit");
    }
    if (!last && chunk.length < CHUNK_BYTES) throw new PeerError("a chunk is short, and not its message's last");
    state.chunks.push(chunk);
    state.chunkBytes += chunk.length;
    const bytesMax = this.context.budget.messageBytesMax + MESSAGE_SLACK_BYTES;
    if (state.chunkBytes > bytesMax) throw new PeerError(`a message is larger than the limit of ${bytesMax} bytes`);
    this.connection.hold(chunk.length);
    if (!last || !this.connection.open) return;

    const message = state.chunks.length === 1 ? chunk : Buffer.concat(state.chunks);
    state.received.push(message.length);
    state.receivedBytes += message.length;
    state.chunks = [];
    state.chunkBytes = 0;
    this.events.message(lane, message);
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

  private lane(lane: LinkLane): LaneState {
    return this.lanes.getOrInsertComputed(lane, () => new LaneState());
  }
}

const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);
