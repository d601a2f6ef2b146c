const SCRATCH_BYTES = 64 * 1024;
/** Up to here a loop is quicker than a call into the runtime. */
const SHORT_BYTES = 32;

/** A value that is already packed, or text. */
export type Packable = Uint8Array | string;

/**
 * Splices one message together in a buffer that it keeps, so that a message costs one allocation however many
 * parts it has. Packing each part by itself was a third of a top's work for a return.
 */
export class Writer {
  length = 0;
  private readonly scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
  private buffer = this.scratch;

  begin(): this {
    this.buffer = this.scratch;
    this.length = 0;
    return this;
  }

  bytes(from: Buffer | Uint8Array, start = 0, end = from.length): this {
    const at = this.claim(end - start);
    const { buffer } = this;
    if (end - start > SHORT_BYTES) buffer.copy.call(from, buffer, at, start, end);
    else for (let index = start; index < end; index++) buffer[at + index - start] = from[index] as number;
    return this;
  }

  /** With no head. */
  utf8(text: string): this {
    if (text.length > SHORT_BYTES || !this.ascii(text)) {
      const at = this.claim(Buffer.byteLength(text));
      this.buffer.write(text, at);
    }
    return this;
  }

  text(text: string): this {
    const size = Buffer.byteLength(text);
    if (size < 32) return this.unsigned(1, 0xa0 | size).utf8(text);
    return (size < 256 ? this.head(0xd9, 1, size) : this.head(0xdb, 4, size)).utf8(text);
  }

  value(value: Packable): this {
    return typeof value === "string" ? this.text(value) : this.bytes(value);
  }

  mapHead(count: number): this {
    return count < 16 ? this.unsigned(1, 0x80 | count) : this.head(0xdf, 4, count);
  }

  arrayHead(count: number): this {
    return count < 16 ? this.unsigned(1, 0x90 | count) : this.head(0xdd, 4, count);
  }

  binHead(size: number): this {
    return this.head(0xc6, 4, size);
  }

  unsigned(width: 1 | 4, value: number): this {
    const at = this.claim(width);
    if (width === 1) this.buffer[at] = value;
    else this.buffer.writeUInt32BE(value, at);
    return this;
  }

  /** A marker, and the size that follows it. */
  head(marker: number, width: 1 | 4, size: number): this {
    return this.unsigned(1, marker).unsigned(width, size);
  }

  /** Starts a bin value. Give what this returns to `closeBin`, once its bytes are written. */
  openBin(): number {
    return this.binHead(0).length;
  }

  closeBin(start: number): this {
    this.buffer.writeUInt32BE(this.length - start, start - 4);
    return this;
  }

  /** The message, in memory of its own. */
  finish(): Buffer {
    const { buffer, length } = this;
    this.begin();
    if (buffer !== this.scratch && length > 0.9 * buffer.length) return buffer.subarray(0, length);
    const message = Buffer.allocUnsafe(length);
    buffer.copy(message, 0, 0, length);
    return message;
  }

  private ascii(text: string): boolean {
    const at = this.claim(text.length);
    let seen = 0;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      seen |= code;
      this.buffer[at + index] = code;
    }
    if (seen >= 0x80) this.length = at;
    return seen < 0x80;
  }

  /** Where the next `count` bytes go. One huge part gets little more room than it needs, so it is copied only once. */
  private claim(count: number): number {
    const at = this.length;
    this.length += count;
    if (this.length > this.buffer.length) {
      const grown = Buffer.allocUnsafeSlow(Math.max(this.length + 4096, 2 * at));
      this.buffer.copy(grown, 0, 0, at);
      this.buffer = grown;
    }
    return at;
  }
}
