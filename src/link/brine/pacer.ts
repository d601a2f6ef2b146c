/**
 * How many bytes may be on their way to the peer. What is written cannot be overtaken, and a kernel or a router will
 * queue seconds of it. So the window follows the time that receipts take: enough to fill the link, and a short queue.
 */
import { Fifo } from "../../flow/fifo.ts";
import type { Clock } from "../../io/io.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { SavedPacer } from "./saved.ts";
import { CHUNK_BYTES_MIN, RECEIPT_BYTES } from "./sizes.ts";

const WINDOW_BYTES = { min: 4 * CHUNK_BYTES_MIN, first: 64 * 1024, max: 16 * 1024 * 1024 };
/** The queue that is aimed at, or half the link's own round trip if that is more. */
const QUEUE_MS = 40;
/** At 200 Mbit/s and more, a queue is put down to a busy host. */
const FAST_BYTES_PER_MS = 25_000;
/** One late receipt may be the peer's garbage collector. */
const QUEUED_RECEIPTS_MIN = 3;
const SLOW_MS = 60_000;
/** Measuring the round trip anew leaves the link idle for one. */
const REMEASURE_MS = 10_000;

/** A chunk for which a receipt is due. */
interface Mark {
  through: number;
  sentAt: number;
  /** What was on its way then, with the chunk itself. */
  aheadBytes: number;
}

export class Pacer {
  private sentBytes: number;
  private arrivedBytes: number;
  private windowBytes = WINDOW_BYTES.first;
  /** The round trip without a queue. */
  private baseMs = Number.POSITIVE_INFINITY;
  private measuredAt = 0;
  /** Whether the link is let run empty, so that the round trip can be measured anew. */
  private emptying = false;
  private queuedReceipts = 0;
  private slowUntil = 0;
  private readonly marks = new Fifo<Mark>();

  constructor(
    private readonly clock: Pick<Clock, "steady">,
    saved?: SavedPacer,
  ) {
    this.sentBytes = saved?.sentBytes ?? 0;
    this.arrivedBytes = saved?.arrivedBytes ?? 0;
  }

  get hasRoom(): boolean {
    return !this.emptying && this.sentBytes - this.arrivedBytes < this.windowBytes;
  }

  /** Of what travels, so that another lane waits for only a part of the window. */
  get chunkBytes(): number {
    return this.windowBytes / 4;
  }

  /** Whether the link itself has lately been what held the sender back. */
  get slow(): boolean {
    return this.clock.steady() < this.slowUntil;
  }

  sent(bytes: number): void {
    const before = this.sentBytes;
    this.sentBytes += bytes;
    if (!isReceiptDue(before, this.sentBytes)) return;
    const aheadBytes = this.sentBytes - this.arrivedBytes;
    this.marks.push({ through: this.sentBytes, sentAt: this.clock.steady(), aheadBytes });
  }

  arrived(through: number): void {
    if (through > this.sentBytes || through < this.arrivedBytes) {
      throw new PeerError("the peer gave a receipt for what was not on its way");
    }
    const { marks } = this;
    const gone = through - this.arrivedBytes;
    const inUse = this.sentBytes - this.arrivedBytes >= this.windowBytes / 2;
    this.arrivedBytes = through;
    let mark: Mark | undefined;
    while ((marks.at(marks.first)?.through ?? Number.POSITIVE_INFINITY) <= through) mark = marks.shift();
    if (mark && !this.emptying) this.adjust(mark, gone, inUse);
    if (!this.emptying || marks.length > 0) return;
    this.emptying = false;
    this.baseMs = Number.POSITIVE_INFINITY;
  }

  /** The next program measures the link afresh. */
  save(): SavedPacer {
    return { sentBytes: this.sentBytes, arrivedBytes: this.arrivedBytes };
  }

  /** In one round trip, the window comes to what would have taken the time that is aimed at. */
  private adjust({ sentAt, aheadBytes }: Mark, goneBytes: number, inUse: boolean): void {
    const now = this.clock.steady();
    const tripMs = Math.max(0.01, now - sentAt);
    this.baseMs = Math.min(this.baseMs, tripMs);
    const queueMs = Math.max(QUEUE_MS, this.baseMs / 2);
    // A slow link delivers a window bit by bit. A peer that was busy reads it all at once, and then has nothing.
    const ranDry = inUse && this.marks.length === 0;
    const growth = ranDry ? 1 : Math.max(-0.5, Math.min(1, (this.baseMs + queueMs) / tripMs - 1));
    // A delay that outlasts the smallest window may not be of our making: the route has changed, or others fill it.
    if (growth < 0 && this.windowBytes === WINDOW_BYTES.min && now > this.measuredAt + REMEASURE_MS) {
      this.measuredAt = now;
      this.emptying = true;
    }
    if (growth < 0 || inUse) {
      this.windowBytes = Math.max(WINDOW_BYTES.min, Math.min(WINDOW_BYTES.max, this.windowBytes + growth * goneBytes));
    }

    const queued = inUse && !ranDry && tripMs > this.baseMs + queueMs / 2;
    this.queuedReceipts = queued && aheadBytes / tripMs < FAST_BYTES_PER_MS ? this.queuedReceipts + 1 : 0;
    if (this.queuedReceipts >= QUEUED_RECEIPTS_MIN) this.slowUntil = now + SLOW_MS;
  }
}

export const isReceiptDue = (bytesBefore: number, bytesNow: number): boolean =>
  Math.floor(bytesNow / RECEIPT_BYTES) > Math.floor(bytesBefore / RECEIPT_BYTES);
