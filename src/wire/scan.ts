/** Walks msgpack without building values, so that limits are enforced before anything is decoded. */
import { PeerError } from "./peer-error.ts";

/** Python's packer stops at 1,024 levels, so nothing that Salt can send is refused. */
export const DEPTH_MAX = 1024;

export const EXT_DATETIME = 78;
export const EXT_CONSTANT = 79;

export type Kind = "nil" | "bool" | "int" | "float" | "str" | "bin" | "ext" | "array" | "map";

/** What `readHead` found. For an array or map, `size` counts the values inside; otherwise the bytes after the head. */
export interface Head {
  kind: Kind;
  bodyAt: number;
  size: number;
}

/** For the markers from 0xc0 on: the kind, the width of the length field, and bytes that the length leaves out. */
// biome-ignore format: a table
const MARKERS: readonly (readonly [Kind, number, number] | undefined)[] = [
  ["nil", 0, 0], undefined, ["bool", 0, 0], ["bool", 0, 0],
  ["bin", 1, 0], ["bin", 2, 0], ["bin", 4, 0],
  ["ext", 1, 1], ["ext", 2, 1], ["ext", 4, 1],
  ["float", 0, 4], ["float", 0, 8],
  ["int", 0, 1], ["int", 0, 2], ["int", 0, 4], ["int", 0, 8],
  ["int", 0, 1], ["int", 0, 2], ["int", 0, 4], ["int", 0, 8],
  ["ext", 0, 2], ["ext", 0, 3], ["ext", 0, 5], ["ext", 0, 9], ["ext", 0, 17],
  ["str", 1, 0], ["str", 2, 0], ["str", 4, 0],
  ["array", 2, 0], ["array", 4, 0], ["map", 2, 0], ["map", 4, 0],
];

/** By marker, the whole size of a value that has no length field and nothing inside, or else zero. */
const FIXED_BYTES = Uint8Array.from({ length: 256 }, (_, marker) => {
  if (marker < 0x80 || marker >= 0xe0) return 1;
  if (marker < 0xc0) return marker < 0xa0 ? 0 : 1 + (marker & 0x1f);
  const [kind, width, size = 0] = MARKERS[marker - 0xc0] ?? [];
  return width === 0 && kind !== "ext" ? 1 + size : 0;
});

export const newHead = (): Head => ({ kind: "nil", bodyAt: 0, size: 0 });

/** Fills `head` (to spare an allocation per value), or returns false if the bytes end first. */
export function readHead(bytes: Buffer, at: number, head: Head): boolean {
  const marker = bytes[at];
  if (marker === undefined) return false;
  head.bodyAt = at + 1;
  if (marker < 0x80 || marker >= 0xe0) {
    head.kind = "int";
    head.size = 0;
  } else if (marker < 0x90) {
    head.kind = "map";
    head.size = (marker & 0x0f) * 2;
  } else if (marker < 0xa0) {
    head.kind = "array";
    head.size = marker & 0x0f;
  } else if (marker < 0xc0) {
    head.kind = "str";
    head.size = marker & 0x1f;
  } else {
    const entry = MARKERS[marker - 0xc0];
    if (!entry) throw new PeerError("not msgpack: it holds the unused marker 0xc1");
    const width = entry[1];
    head.bodyAt += width;
    if (head.bodyAt > bytes.length) return false;
    const length = width === 0 ? 0 : bytes.readUIntBE(at + 1, width);
    head.kind = entry[0];
    head.size = head.kind === "map" ? length * 2 : length + entry[2];
  }
  return true;
}

/** Finds the end of one value. It can stop where the bytes end and go on when more have come. */
export class Scanner {
  /** How far the scan has come: the value's end, once `advance` has returned true. */
  at = 0;
  /** How many values, nested ones included, were passed. */
  values = 0;
  /** Values left at the current level, and at each level around it. */
  private left = 1;
  private readonly outer: number[] = [];
  private readonly head = newHead();

  /** The end of the value in which the bytes ended, if its head was among them. */
  get awaited(): number {
    return this.head.bodyAt + this.head.size;
  }

  reset(at: number): void {
    this.at = at;
    this.values = 0;
    this.left = 1;
    if (this.outer.length > 0) this.outer.length = 0;
  }

  /** `endMax` refuses an oversized value from its head alone, before its bytes arrive. */
  advance(bytes: Buffer, endMax: number): boolean {
    const { head, outer } = this;
    const limit = Math.min(bytes.length, endMax);
    for (;;) {
      this.passFixed(bytes, limit);
      if (this.left === 0) {
        const left = outer.pop();
        if (left === undefined) return true;
        this.left = left;
        continue;
      }
      if (!readHead(bytes, this.at, head)) return false;
      const end = head.bodyAt + head.size;
      if (end > endMax) throw new PeerError(`a message is larger than the limit of ${endMax} bytes`);
      if (head.kind === "map" || head.kind === "array") {
        if (outer.push(this.left - 1) > DEPTH_MAX) throw new PeerError(`msgpack is nested over ${DEPTH_MAX} deep`);
        this.left = head.size;
        this.at = head.bodyAt;
      } else {
        if (end > bytes.length) return false;
        if (head.kind === "ext") checkExtension(bytes.readInt8(head.bodyAt));
        this.left--;
        this.at = end;
      }
      this.values++;
    }
  }

  /** Most values are short texts and numbers, which this passes three times as fast. */
  private passFixed(bytes: Buffer, limit: number): void {
    let { at, left } = this;
    while (left > 0 && at < limit) {
      const size = FIXED_BYTES[bytes[at] as number] as number;
      if (size === 0 || at + size > limit) break;
      at += size;
      left--;
    }
    this.values += this.left - left;
    this.at = at;
    this.left = left;
  }
}

/** msgpackr would honour its own extensions (records, regular expressions) in a peer's bytes. */
function checkExtension(type: number): void {
  if (type !== EXT_DATETIME && type !== EXT_CONSTANT) throw new PeerError(`msgpack extension ${type} is not Salt's`);
}

const scanner = new Scanner();

/** The end of the whole value that starts at `at`. */
export function skipValue(bytes: Buffer, at: number): number {
  const size = FIXED_BYTES[bytes[at] ?? 0xc1] as number;
  return size > 0 && at + size <= bytes.length ? at + size : scanWhole(bytes, at);
}

function scanWhole(bytes: Buffer, at: number): number {
  scanner.reset(at);
  if (!scanner.advance(bytes, Number.POSITIVE_INFINITY)) throw new PeerError("a msgpack value is cut short");
  return scanner.at;
}

/** Checks that `bytes` is exactly one value, and counts the values in it. */
export function countValues(bytes: Buffer): number {
  if (scanWhole(bytes, 0) !== bytes.length) throw new PeerError("stray bytes follow a msgpack value");
  return scanner.values;
}
