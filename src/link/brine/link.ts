/**
 * One connection between two Brine peers, the same at both ends. Each lane is a stream of messages with a credit of
 * its own, in bytes, which comes back when the peer has committed them. Messages travel in chunks, so a large one
 * holds up only its lane. Acknowledgements and heartbeats need no credit.
 */
import { version as release } from "../../../package.json";
import type { Connection, Protocol, Saved } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { NIL, pack } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { Heartbeat } from "../heartbeat.ts";
import { agreedCompression } from "./compression.ts";
import type { Lender } from "./credit.ts";
import { type Frame, Framer } from "./framer.ts";
import {
  Ack,
  Ask,
  Beat,
  type Compression,
  isTreeLane,
  type LinkLane,
  parse,
  Receipt,
  Restarted,
  Resume,
  type StoredLane,
  type TreeLane,
} from "./messages.ts";
import { Receiver } from "./receiver.ts";
import { clockSkew, type SavedLink } from "./saved.ts";
import { type Outgoing, Sender } from "./sender.ts";
import { BYTES_PER_TURN } from "./sizes.ts";

export type { Outgoing };

/** Covers two clocks that drift apart by 200 parts in a million. */
const DRIFT = 0.0002;

export interface LinkSetup extends Omit<SavedLink, "traffic"> {
  sends: "up" | "down";
  /** Makes it a link that the last program has handed over. It reads nothing until `wake`. */
  traffic?: SavedLink["traffic"];
  lender?: Lender;
}

export interface LinkEvents {
  resumed?(after: number): void;
  /** The link counts the message's memory until it is acknowledged. */
  message(lane: StoredLane, message: Buffer): void;
  /** The peer has committed the lane's oldest `messages`. */
  acknowledged(lane: StoredLane, messages: number, refused: number[]): void;
  /** Less of the lane waits to be sent. Nothing may be sent from within this call. */
  chunkSent?(lane: LinkLane): void;
  closed(reason: string): void;
  /** For a restart in place: adds the owner's state to the link's. */
  save?(link: SavedLink): Saved | undefined;
}

/** Whoever uses a tree lane at this end: to receive, or to send. */
export interface LaneUser {
  message?(message: Buffer): void;
  acknowledged?(): void;
  /** The peer has lost track of the lane, and wants all from the start. */
  retell?(): void;
  peerRestarted?(): void;
  /** The last chance to send before a restart in place. */
  leaving?(): void;
}

export class Link implements Protocol {
  /** The largest item that both ends have room for. */
  readonly itemBytesMax: number;
  /** The newest that both ends speak. */
  readonly version: number;
  /** "never" with a peer before version 3. */
  readonly compression: Compression;
  /** The version of Brine at the other end, if it says. */
  peerRelease: string | undefined;
  private readonly beatMs: number;
  private readonly heartbeat: Heartbeat;
  private readonly framer: Framer;
  private readonly sender: Sender;
  private readonly receiver: Receiver;
  private readonly users = new Map<TreeLane, LaneUser>();
  private readonly greetings: Pick<SavedLink, "offer" | "welcome">;
  /** The peer's clock is at least this far ahead of ours. */
  private peerClockLead: number;
  private asleep: boolean;

  constructor(
    private readonly context: Context,
    readonly connection: Connection,
    { offer, welcome, ciphers, sends, traffic, lender }: LinkSetup,
    private readonly events: LinkEvents,
  ) {
    const theirs = sends === "up" ? welcome : offer;
    this.greetings = { offer, welcome };
    this.version = Math.min(offer.version, welcome.version);
    this.compression = agreedCompression(offer, welcome);
    this.itemBytesMax = Math.min(offer.item_bytes, welcome.item_bytes);
    this.beatMs = Math.min(offer.heartbeat_ms, welcome.heartbeat_ms);
    this.peerRelease = traffic?.peerRelease ?? theirs.release;
    this.peerClockLead = traffic?.peerClockLead ?? Number.NEGATIVE_INFINITY;
    this.asleep = traffic !== undefined;

    const agreement = { version: this.version, compression: this.compression };
    const { sender = { credit: theirs.credit, lanes: [] }, receiver = { arrivedBytes: 0, lanes: [] } } = traffic ?? {};
    this.framer = new Framer(connection, ciphers);
    this.sender = new Sender(context, this.framer, agreement, sender, (lane) => events.chunkSent?.(lane));
    this.receiver = new Receiver(context, this.framer, agreement, receiver, lender);
    this.heartbeat = new Heartbeat(context.io.clock, this.beatMs, connection, () => {
      this.sendBeat();
      this.receiver.beat();
    });
    connection.protocol = this;
    // What was restored may not have fitted in memory.
    if (!connection.open) this.release();
  }

  get hasTreeLanes(): boolean {
    return this.version >= 2;
  }

  /** Whether everything sent has been committed, and everything received acknowledged. */
  get idle(): boolean {
    return this.sender.idle && this.receiver.idle;
  }

  /**
   * One of our moments on the peer's clock, erring early. The clocks need not agree: this is the time left, counted
   * from the peer's last heartbeat, so time spent in transit is charged too.
   */
  onPeerClock(steadyMs: number): number {
    return steadyMs + this.peerClockLead;
  }

  resume(after: number): void {
    this.framer.send("resume", "jobs", pack({ after, clock: this.context.io.clock.steady() }));
  }

  /** A message on a tree lane that nobody receives from closes the link. */
  use(lane: TreeLane, user: LaneUser): void {
    this.users.set(lane, user);
  }

  hasCredit(lane: LinkLane, afterBytes = 0): boolean {
    return this.sender.hasCredit(lane, afterBytes);
  }

  unsentBytes(lane: LinkLane): number {
    return this.sender.lane(lane).unsentBytes;
  }

  trySend(lane: LinkLane, outgoing: Outgoing): boolean {
    return this.sender.trySend(lane, outgoing);
  }

  sendFrom(lane: LinkLane, read: () => Promise<Outgoing | undefined>): Promise<void> {
    return this.sender.sendFrom(lane, read);
  }

  acknowledge(lane: LinkLane, messages: number, refused: number[]): void {
    this.receiver.acknowledge(lane, messages, refused);
  }

  /** Before version 3, only a new link makes a peer start over. */
  askToRetell(lane: TreeLane): void {
    if (this.version >= 3) this.framer.send("retell", lane, NIL);
    else this.connection.close(`its ${lane} must be sent anew after a restart`);
  }

  /** Lets a link that was handed over go on, once its lanes have their users. */
  wake(): void {
    if (!this.asleep || !this.connection.open) return;
    this.asleep = false;
    try {
      if (this.version >= 3) this.framer.send("restarted", "jobs", pack({ release }));
      for (const [lane, message] of this.receiver.unacknowledged()) this.deliver(lane, message);
      this.sender.flush();
    } catch (error) {
      this.connection.fail(error);
    }
    // This reads what has waited.
    this.connection.pause();
    this.connection.resume();
  }

  read(): void {
    this.heartbeat.heard();
    if (this.asleep) return;
    const { framer, receiver } = this;
    // A few bytes can unpack to a whole chunk.
    const limit = receiver.unpackedBytes + BYTES_PER_TURN;
    while (receiver.unpackedBytes < limit) {
      const frame = framer.next();
      if (!frame) break;
      this.receive(frame);
    }
    receiver.sendReceipt();
    this.sender.flush();
    if (receiver.unpackedBytes < limit) return;
    this.connection.pause();
    this.context.io.clock.soon(() => this.connection.resume());
  }

  drained(): void {
    this.sender.flush();
  }

  closed(reason: string): void {
    this.release();
    this.events.closed(reason);
  }

  save(): Saved | undefined {
    for (const user of this.users.values()) user.leaving?.();
    // The peer's patience starts over.
    this.sendBeat();
    const traffic = {
      sender: this.sender.save(),
      receiver: this.receiver.save(),
      peerClockLead: Number.isFinite(this.peerClockLead) ? this.peerClockLead : undefined,
      peerRelease: this.peerRelease,
      clockSkew: clockSkew(this.context.io.clock),
    };
    const saved = this.events.save?.({ ...this.greetings, ciphers: this.framer.save(), traffic });
    if (saved) this.heartbeat.stop();
    return saved;
  }

  private receive(frame: Frame): void {
    const { type, lane, payload } = frame;
    if (type === "chunk" || type === "lastChunk" || type === "zstdChunk" || type === "zstdLastChunk") {
      const message = this.receiver.add(frame);
      if (message) this.deliver(lane, message);
    } else if (type === "ack") {
      const ack = parse(Ack, payload, "an acknowledgement");
      this.sender.acknowledged(lane, ack);
      if (isTreeLane(lane)) this.users.get(lane)?.acknowledged?.();
      else this.events.acknowledged(lane, ack.messages, ack.refused);
    } else if (type === "receipt") {
      this.sender.pacer?.arrived(parse(Receipt, payload, "a receipt").bytes);
    } else if (type === "ask") {
      this.receiver.ask(lane, parse(Ask, payload, "a request for a turn").bytes);
    } else if (type === "grant") {
      this.sender.lane(lane).granted();
    } else if (type === "beat") {
      this.notePeerClock(parse(Beat, payload, "a heartbeat").clock);
    } else if (type === "resume") {
      const { after, clock } = parse(Resume, payload, "a request to resume");
      this.notePeerClock(clock);
      this.events.resumed?.(after);
    } else if (type === "restarted") {
      this.peerRelease = parse(Restarted, payload, "word of a restart").release;
      for (const user of this.users.values()) user.peerRestarted?.();
    } else if (type === "retell" && isTreeLane(lane)) {
      this.users.get(lane)?.retell?.();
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

  private sendBeat(): void {
    this.framer.send("beat", "jobs", pack({ clock: this.context.io.clock.steady() }));
  }

  /** The reading that spent least time in transit gives the best bound. */
  private notePeerClock(reading: number): void {
    const lead = reading - this.context.io.clock.steady();
    this.peerClockLead = Math.max(lead, this.peerClockLead - this.beatMs * DRIFT);
  }

  private release(): void {
    this.heartbeat.stop();
    this.sender.close();
    this.receiver.close();
  }
}
