const EMPTY = Buffer.alloc(0);
const LEAP_FROM_BYTES = 1024 * 1024;
const LEAP = 8;
/** On TCP only the size of a message's payload is known, and a few fields may follow it. */
const TRAILER_BYTES = 4096;

/** Bytes that have arrived and are not yet parsed. What `take` hands out is never overwritten. */
export class Inbox {
  bytes: Buffer = EMPTY;
  /** How far the message at the front is said to go. */
  awaited = 0;
  /** Unused room directly after `bytes`, in the same allocation. */
  private spare = 0;

  /** The memory held, which grows only as bytes really arrive. */
  get held(): number {
    return this.bytes.length + this.spare;
  }

  push(chunk: Buffer): void {
    const kept = this.bytes.length;
    if (kept === 0) {
      this.bytes = chunk;
      return;
    }
    const length = kept + chunk.length;
    if (chunk.length <= this.spare) {
      this.bytes = Buffer.from(this.bytes.buffer, this.bytes.byteOffset, length);
      this.spare -= chunk.length;
    } else {
      // Growing by half keeps the copying linear for a message of any size.
      this.spare = length >> 1;
      // Copying most of a 50 MB message once more would stall the loop for 40 ms.
      if (length > LEAP_FROM_BYTES && this.awaited > length + this.spare) {
        this.spare = Math.min(LEAP * length, this.awaited + TRAILER_BYTES) - length;
      }
      const grown = Buffer.allocUnsafeSlow(length + this.spare);
      this.bytes.copy(grown);
      this.bytes = grown.subarray(0, length);
    }
    chunk.copy(this.bytes, kept);
  }

  /** Consumes everything before `end`, and returns the part from `start` on. */
  take(start: number, end: number): Buffer {
    const taken = this.bytes.subarray(start, end);
    this.awaited = 0;
    if (end < this.bytes.length) {
      this.bytes = this.bytes.subarray(end);
    } else {
      this.bytes = EMPTY;
      this.spare = 0;
    }
    return taken;
  }
}
