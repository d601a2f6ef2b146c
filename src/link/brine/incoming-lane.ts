/** The receiving end of a lane. It counts a message, at its size when unpacked, until that is acknowledged. */
import type { Connection } from "../../flow/connection.ts";
import type { Turn, Turns } from "../../flow/turns.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { SavedIncoming } from "./saved.ts";
import { CHUNK_BYTES_MIN, CREDIT_MAX, UNASKED_BYTES_MAX } from "./sizes.ts";

interface Asked {
  bytes: number;
  turn: Turn;
  /** Made when the turn is granted. Joining 50 MB of chunks at the end instead stalled the loop for 45 ms. */
  message?: Buffer;
  idleBeats: number;
}

export class IncomingLane {
  /** Whole, and not yet acknowledged. */
  heldBytes = 0;
  private readonly held: { message: Buffer; turn: Turn | undefined }[] = [];
  private chunks: Buffer[] = [];
  private chunkBytes = 0;
  private asked: Asked | undefined;
  /** The most credit that the peer may have been given. Word of less can still be on its way. */
  private creditMax = CREDIT_MAX;

  constructor(
    private readonly connection: Connection,
    private readonly turns: Turns,
    private readonly grant: () => void,
  ) {}

  get idle(): boolean {
    return this.held.length === 0;
  }

  get unacknowledged(): Buffer[] {
    return this.held.map(({ message }) => message);
  }

  lent(bytes: number): void {
    this.creditMax = Math.max(this.creditMax, CREDIT_MAX + bytes);
  }

  /** Calls `grant` when the peer may send its large message. */
  ask(bytes: number): void {
    if (this.asked || this.chunkBytes > 0) throw new PeerError("the peer asked for a turn out of order");
    const asked: Asked = { bytes, turn: this.turns.request(bytes), idleBeats: 0 };
    this.asked = asked;
    asked.turn.granted
      .then(() => {
        asked.message = Buffer.allocUnsafeSlow(bytes);
        this.grant();
      })
      .catch((error) => this.connection.fail(error));
  }

  /** Call at each heartbeat. Gives how many in a row have found a turn granted and unused. */
  beat(): number {
    return this.asked?.message ? ++this.asked.idleBeats : 0;
  }

  /** Gives the message once it is whole. */
  add(chunk: Buffer, last: boolean): Buffer | undefined {
    const { asked, chunks, chunkBytes: at } = this;
    this.chunkBytes += chunk.length;
    if (!last && chunk.length < CHUNK_BYTES_MIN) throw new PeerError("a chunk is short, and not its message's last");
    const unasked = asked ? 0 : this.chunkBytes;
    if (this.heldBytes + Math.max(0, unasked - UNASKED_BYTES_MAX) >= this.creditMax) {
      throw new PeerError("the peer sent beyond its credit");
    }
    if (!asked) chunks.push(chunk);
    else if (asked.message && this.chunkBytes <= asked.bytes) chunk.copy(asked.message, at);
    else throw new PeerError("a message is larger than the peer was granted");
    if (asked) asked.idleBeats = 0;
    this.connection.hold(chunk.length);
    if (!last || !this.connection.open) return undefined;

    if (asked && this.chunkBytes < asked.bytes) throw new PeerError("a message is smaller than the peer announced");
    const message = asked?.message ?? (chunks.length === 1 ? chunk : Buffer.concat(chunks));
    this.held.push({ message, turn: asked?.turn });
    this.heldBytes += message.length;
    this.chunks = [];
    this.chunkBytes = 0;
    this.asked = undefined;
    return message;
  }

  acknowledge(messages: number): void {
    for (const { message, turn } of this.held.splice(0, messages)) {
      this.heldBytes -= message.length;
      this.connection.hold(-message.length);
      turn?.end();
    }
  }

  close(): void {
    this.acknowledge(this.held.length);
    this.asked?.turn.end();
    this.chunks = [];
  }

  save(): SavedIncoming {
    const { asked, creditMax } = this;
    return {
      held: this.unacknowledged,
      chunks: asked?.message ? [asked.message.subarray(0, this.chunkBytes)] : this.chunks,
      asked: asked && { bytes: asked.bytes, granted: asked.message !== undefined },
      creditMax,
    };
  }

  /** What was granted before has its room already, and does not wait for its turn again. */
  restore({ held, chunks, asked, creditMax }: SavedIncoming): void {
    this.creditMax = creditMax;
    for (const message of held) {
      const large = message.length > UNASKED_BYTES_MAX;
      this.held.push({ message, turn: large ? this.turns.request(message.length) : undefined });
      this.heldBytes += message.length;
    }
    const begun = Buffer.concat(chunks);
    if (asked?.granted) {
      const message = Buffer.allocUnsafeSlow(asked.bytes);
      begun.copy(message);
      this.asked = { bytes: asked.bytes, turn: this.turns.request(asked.bytes), message, idleBeats: 0 };
    } else if (asked) this.ask(asked.bytes);
    else this.chunks = chunks;
    this.chunkBytes = begun.length;
    this.connection.hold(this.heldBytes + this.chunkBytes);
  }
}
