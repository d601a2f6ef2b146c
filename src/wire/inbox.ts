const EMPTY = Buffer.alloc(0);

/** Bytes that have arrived and are not yet parsed. What `take` hands out is never overwritten. */
export class Inbox {
  bytes: Buffer = EMPTY;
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
      const grown = Buffer.allocUnsafeSlow(length + this.spare);
      this.bytes.copy(grown);
      this.bytes = grown.subarray(0, length);
    }
    chunk.copy(this.bytes, kept);
  }

  /** Consumes everything before `end`, and returns the part from `start` on. */
  take(start: number, end: number): Buffer {
    const taken = this.bytes.subarray(start, end);
    if (end < this.bytes.length) {
      this.bytes = this.bytes.subarray(end);
    } else {
      this.bytes = EMPTY;
      this.spare = 0;
    }
    return taken;
  }
}
