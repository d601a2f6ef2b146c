/** The sending end of a lane. A large message takes a turn at each end, so that many at once cannot fill either host. */

import type { Connection } from "../../flow/connection.ts";
import type { Turn, Turns } from "../../flow/turns.ts";
import { lengthOf } from "../../wire/parts.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { SavedOutgoing } from "./saved.ts";
import { UNASKED_BYTES_MAX } from "./sizes.ts";

export type Step = { ask: number } | { chunk: Buffer[]; last: boolean };

type Unsent = SavedOutgoing["unsent"][number] & { turn: Turn | undefined };

export class OutgoingLane {
  /** Sent or waiting to be, and not yet acknowledged. */
  inFlightBytes = 0;
  unsentBytes = 0;
  /** What the peer has lent this lane, beyond the link's credit. */
  loan = 0;
  /** By how much the last chunk was compressed. */
  ratio = 1;
  private inFlight: number[] = [];
  private readonly unsent: Unsent[] = [];

  constructor(private readonly connection: Connection) {}

  get idle(): boolean {
    return this.inFlight.length === 0;
  }

  add(parts: Buffer[], asks: boolean, turn: Turn | undefined): void {
    const bytes = lengthOf(parts);
    this.inFlight.push(bytes);
    this.inFlightBytes += bytes;
    this.queue({ rest: [...parts], bytes, stage: asks ? "unasked" : "free", turn });
  }

  /** What to send now, if anything. */
  next(chunkBytes: number): Step | undefined {
    const message = this.unsent[0];
    if (!message || message.stage === "asked") return undefined;
    if (message.stage === "unasked") {
      message.stage = "asked";
      return { ask: message.bytes };
    }
    const chunk = takeFrom(message.rest, chunkBytes);
    this.unsentBytes -= lengthOf(chunk);
    if (message.rest.length > 0) return { chunk, last: false };
    this.unsent.shift();
    this.connection.hold(-message.bytes);
    message.turn?.end();
    return { chunk, last: true };
  }

  granted(): void {
    const message = this.unsent[0];
    if (message?.stage !== "asked") throw new PeerError("the peer granted what was not asked for");
    message.stage = "free";
  }

  acknowledged(messages: number, loan: number): void {
    if (messages > this.inFlight.length - this.unsent.length) {
      throw new PeerError("the peer acknowledged more than was sent");
    }
    for (const bytes of this.inFlight.splice(0, messages)) this.inFlightBytes -= bytes;
    this.loan = loan;
  }

  close(): void {
    for (const { turn } of this.unsent.splice(0)) turn?.end();
  }

  save(): SavedOutgoing {
    return { inFlight: this.inFlight, unsent: this.unsent.map(({ rest, bytes, stage }) => ({ rest, bytes, stage })) };
  }

  restore({ inFlight, unsent }: SavedOutgoing, turns: Turns): void {
    this.inFlight = inFlight;
    for (const bytes of inFlight) this.inFlightBytes += bytes;
    for (const message of unsent) {
      this.queue({ ...message, turn: message.bytes > UNASKED_BYTES_MAX ? turns.request(message.bytes) : undefined });
    }
  }

  private queue(message: Unsent): void {
    this.unsent.push(message);
    this.unsentBytes += lengthOf(message.rest);
    this.connection.hold(message.bytes);
  }
}

/** Removes up to `bytes` from the front of `parts`, without copying. */
function takeFrom(parts: Buffer[], bytes: number): Buffer[] {
  const taken: Buffer[] = [];
  let room = bytes;
  for (let part = parts[0]; part && room > 0; part = parts[0]) {
    if (part.length > room) parts[0] = part.subarray(room);
    else parts.shift();
    taken.push(part.subarray(0, room));
    room -= part.length;
  }
  return taken;
}
