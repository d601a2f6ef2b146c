/** The lanes that leave one end of a link. They alternate, a chunk each, for as long as the connection has room. */

import type { Context } from "../../flow/context.ts";
import type { Turn } from "../../flow/turns.ts";
import { pack } from "../../wire/msgpack.ts";
import { lengthOf } from "../../wire/parts.ts";
import { compress } from "./compression.ts";
import type { Framer } from "./framer.ts";
import type { Ack, Agreement, LinkLane } from "./messages.ts";
import { OutgoingLane } from "./outgoing-lane.ts";
import { Pacer } from "./pacer.ts";
import type { SavedSender } from "./saved.ts";
import { BYTES_PER_TURN, CHUNK_BYTES, CHUNK_BYTES_MIN, UNASKED_BYTES_MAX } from "./sizes.ts";

/** A message that is ready, perhaps in parts, and what its owner must note if it goes. */
export interface Outgoing {
  message: Buffer | Buffer[];
  sent(): void;
}

const partsOf = ({ message }: Outgoing): Buffer[] => (Array.isArray(message) ? message : [message]);

export class Sender {
  /** A peer before version 3 gives no receipts. */
  readonly pacer: Pacer | undefined;
  private credit: number;
  /** The one whose turn is next comes first. */
  private readonly lanes = new Map<LinkLane, OutgoingLane>();
  private readonly awaitedTurns = new Set<Turn>();
  private resting = false;

  /** `chunkSent` must not send in the same turn. */
  constructor(
    private readonly context: Context,
    private readonly framer: Framer,
    private readonly agreement: Agreement,
    saved: SavedSender,
    private readonly chunkSent: (lane: LinkLane) => void,
  ) {
    this.credit = saved.credit;
    this.pacer = agreement.version >= 3 ? new Pacer(context.io.clock, saved.pacer) : undefined;
    for (const [name, lane] of saved.lanes) this.lane(name).restore(lane, context.budget.turns.sending);
  }

  get idle(): boolean {
    return this.lanes.values().every(({ idle }) => idle);
  }

  /** While there is any credit, one message of any allowed size may be sent. */
  hasCredit(name: LinkLane, afterBytes = 0): boolean {
    const { inFlightBytes, loan } = this.lane(name);
    return this.framer.connection.open && inFlightBytes + afterBytes < this.credit + loan;
  }

  /** Sends a message that is small, if there is credit. Says whether it did. */
  trySend(lane: LinkLane, outgoing: Outgoing): boolean {
    if (!this.hasCredit(lane) || lengthOf(partsOf(outgoing)) > UNASKED_BYTES_MAX) return false;
    this.send(lane, outgoing, undefined);
    return true;
  }

  /** Sends what `read` gives. A large message that must wait for its turn is let go meanwhile, and then read again. */
  async sendFrom(lane: LinkLane, read: () => Promise<Outgoing | undefined>): Promise<void> {
    if (!this.hasCredit(lane)) return;
    const turn = await read().then((outgoing) => outgoing && this.sendOrQueue(lane, outgoing));
    if (!turn) return;
    try {
      await turn.granted;
      const outgoing = await read();
      if (outgoing && this.hasCredit(lane) && this.awaitedTurns.delete(turn)) this.send(lane, outgoing, turn);
    } finally {
      if (this.awaitedTurns.delete(turn)) turn.end();
    }
  }

  acknowledged(lane: LinkLane, { messages, credit, loan = 0 }: Ack): void {
    this.lane(lane).acknowledged(messages, loan);
    this.credit = credit;
  }

  flush(): void {
    for (let bytes = 0; !this.resting; ) {
      const sent = this.sendNext();
      if (sent === undefined) return;
      bytes += sent;
      if (bytes >= BYTES_PER_TURN) this.rest();
    }
  }

  lane(name: LinkLane): OutgoingLane {
    return this.lanes.getOrInsertComputed(name, () => new OutgoingLane(this.framer.connection));
  }

  close(): void {
    for (const turn of this.awaitedTurns) turn.end();
    for (const lane of this.lanes.values()) lane.close();
  }

  save(): SavedSender {
    const lanes: SavedSender["lanes"] = [];
    for (const [name, lane] of this.lanes) if (!lane.idle) lanes.push([name, lane.save()]);
    return { credit: this.credit, pacer: this.pacer?.save(), lanes };
  }

  /** Gives the turn that is to be waited for, if there is one. */
  private sendOrQueue(lane: LinkLane, outgoing: Outgoing): Turn | undefined {
    if (this.trySend(lane, outgoing) || !this.hasCredit(lane)) return undefined;
    const turn = this.context.budget.turns.sending.request(lengthOf(partsOf(outgoing)));
    if (turn.waiting) this.awaitedTurns.add(turn);
    else this.send(lane, outgoing, turn);
    return this.awaitedTurns.has(turn) ? turn : undefined;
  }

  private send(lane: LinkLane, outgoing: Outgoing, turn: Turn | undefined): void {
    const parts = partsOf(outgoing);
    const bytes = lengthOf(parts);
    // Asking leaves the link idle for a round trip.
    const covered = this.agreement.version >= 3 && this.hasCredit(lane, bytes);
    outgoing.sent();
    this.lane(lane).add(parts, bytes > UNASKED_BYTES_MAX && !covered, turn);
    this.flush();
  }

  /** Gives how much of a message has gone, or undefined if nothing can. */
  private sendNext(): number | undefined {
    const { framer, pacer, lanes } = this;
    if (!framer.connection.open || framer.connection.congested || pacer?.hasRoom === false) return undefined;
    for (const [name, lane] of lanes) {
      const wanted = pacer ? Math.floor(pacer.chunkBytes * lane.ratio) : CHUNK_BYTES;
      const step = lane.next(Math.max(CHUNK_BYTES_MIN, Math.min(CHUNK_BYTES, wanted)));
      if (!step) continue;
      lanes.delete(name);
      lanes.set(name, lane);
      if ("chunk" in step) return this.sendChunk(name, lane, step.chunk, step.last);
      framer.send("ask", name, pack({ bytes: step.ask }));
      return 0;
    }
    return undefined;
  }

  private sendChunk(name: LinkLane, lane: OutgoingLane, chunk: Buffer[], last: boolean): number {
    const { compression } = this.agreement;
    const bytes = lengthOf(chunk);
    const wanted = compression === "always" || (compression === "auto" && this.pacer?.slow);
    const compressed = wanted ? compress(chunk) : undefined;
    if (compressed) this.framer.send(last ? "zstdLastChunk" : "zstdChunk", name, compressed);
    else this.framer.send(last ? "lastChunk" : "chunk", name, ...chunk);
    if (bytes >= CHUNK_BYTES_MIN) lane.ratio = bytes / (compressed?.length ?? bytes);
    this.pacer?.sent(compressed?.length ?? bytes);
    this.chunkSent(name);
    return bytes;
  }

  private rest(): void {
    this.resting = true;
    this.context.io.clock.soon(() => {
      this.resting = false;
      this.flush();
    });
  }
}
