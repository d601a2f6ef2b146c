/** The two ends of a lane. A large message takes a turn at each, so that many at once cannot fill either host. */
import type { Connection } from "../../flow/connection.ts";
import type { Turn, Turns } from "../../flow/turns.ts";
import { PeerError } from "../../wire/peer-error.ts";

export const CHUNK_BYTES = 64 * 1024;
/** A message above this is large. */
export const UNASKED_BYTES_MAX = 256 * 1024;
export const CREDIT_MAX = 1024 * 1024;

const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);

export type Step = { ask: number } | { chunk: Buffer; last: boolean };

export class OutgoingLane {
  /** Sent or waiting to be, and not yet acknowledged. */
  inFlightBytes = 0;
  private readonly inFlight: number[] = [];
  private readonly unsent: { rest: Buffer; bytes: number; stage: "unasked" | "asked" | "free"; turn?: Turn }[] = [];

  constructor(private readonly connection: Connection) {}

  get idle(): boolean {
    return this.inFlight.length === 0;
  }

  add(message: Buffer, turn: Turn | undefined): void {
    const bytes = message.length;
    this.unsent.push({
      rest: message,
      bytes,
      stage: bytes > UNASKED_BYTES_MAX ? "unasked" : "free",
      ...(turn && { turn }),
    });
    this.inFlight.push(bytes);
    this.inFlightBytes += bytes;
    this.connection.hold(bytes);
  }

  /** What to send now, if anything. */
  next(): Step | undefined {
    const message = this.unsent[0];
    if (!message || message.stage === "asked") return undefined;
    if (message.stage === "unasked") {
      message.stage = "asked";
      return { ask: message.bytes };
    }
    const chunk = message.rest.subarray(0, CHUNK_BYTES);
    message.rest = message.rest.subarray(chunk.length);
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

  acknowledged(messages: number): void {
    if (messages > this.inFlight.length - this.unsent.length) {
      throw new PeerError("the peer acknowledged more than was sent");
    }
    this.inFlightBytes -= sum(this.inFlight.splice(0, messages));
  }

  close(): void {
    for (const { turn } of this.unsent.splice(0)) turn?.end();
  }
}

export class IncomingLane {
  private chunks: Buffer[] = [];
  private chunkBytes = 0;
  private asked: { turn: Turn; bytesGranted: number; idleBeats: number } | undefined;
  /** Whole, and not yet acknowledged. */
  private readonly received: { bytes: number; turn: Turn | undefined }[] = [];
  private receivedBytes = 0;

  constructor(
    private readonly connection: Connection,
    private readonly turns: Turns,
  ) {}

  get idle(): boolean {
    return this.received.length === 0;
  }

  /** Resolves when the peer may send its large message. */
  async ask(bytes: number): Promise<void> {
    if (this.asked || this.chunks.length > 0) throw new PeerError("the peer asked for a turn out of order");
    const asked = { turn: this.turns.request(bytes), bytesGranted: 0, idleBeats: 0 };
    this.asked = asked;
    await asked.turn.granted;
    asked.bytesGranted = bytes;
  }

  /** Call at each heartbeat. Gives how many in a row have found a turn granted and unused. */
  beat(): number {
    return this.asked?.bytesGranted ? ++this.asked.idleBeats : 0;
  }

  /** Gives the message once it is whole. */
  add(chunk: Buffer, last: boolean): Buffer | undefined {
    if (this.chunks.length === 0 && this.receivedBytes >= CREDIT_MAX) {
      throw new PeerError("the peer sent beyond its credit");
    }
    if (!last && chunk.length < CHUNK_BYTES) throw new PeerError("a chunk is short, and not its message's last");
    this.chunks.push(chunk);
    this.chunkBytes += chunk.length;
    if (this.chunkBytes > (this.asked?.bytesGranted ?? UNASKED_BYTES_MAX)) {
      throw new PeerError("a message is larger than the peer was granted");
    }
    if (this.asked) this.asked.idleBeats = 0;
    this.connection.hold(chunk.length);
    if (!last || !this.connection.open) return undefined;

    const message = this.chunks.length === 1 ? chunk : Buffer.concat(this.chunks);
    this.received.push({ bytes: message.length, turn: this.asked?.turn });
    this.receivedBytes += message.length;
    this.chunks = [];
    this.chunkBytes = 0;
    this.asked = undefined;
    return message;
  }

  acknowledge(messages: number): void {
    for (const { bytes, turn } of this.received.splice(0, messages)) {
      this.receivedBytes -= bytes;
      this.connection.hold(-bytes);
      turn?.end();
    }
  }

  close(): void {
    this.acknowledge(this.received.length);
    this.asked?.turn.end();
    this.chunks = [];
  }
}
