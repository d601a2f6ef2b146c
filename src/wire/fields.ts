/** Reads packed maps and arrays in place. Values that are not asked for are never decoded, so they pass unchanged. */
import { mapHead, pack, unpack } from "./msgpack.ts";
import { PeerError } from "./peer-error.ts";
import { type Kind, newHead, readHead, skipValue } from "./scan.ts";

/** Salt's messages have a few dozen fields, and users' events rarely more. Larger maps are walked with `entriesOf`. */
const FIELDS_MAX = 65_536;

const head = newHead();

function expectHead(bytes: Buffer, kind: "map" | "array", what: string): void {
  if (!readHead(bytes, 0, head) || head.kind !== kind) throw new PeerError(`${what} is not a ${kind}`);
}

export function kindOf(value: Buffer): Kind | undefined {
  return readHead(value, 0, head) ? head.kind : undefined;
}

/** Salt writes bytes as str or bin and reads both alike. */
function isStringAt(bytes: Buffer, at: number): boolean {
  return readHead(bytes, at, head) && (head.kind === "str" || head.kind === "bin");
}

function bytesAt(bytes: Buffer, at: number): Buffer | undefined {
  return isStringAt(bytes, at) ? bytes.subarray(head.bodyAt, head.bodyAt + head.size) : undefined;
}

function textAt(bytes: Buffer, at: number): string | undefined {
  return isStringAt(bytes, at) ? bytes.toString("utf8", head.bodyAt, head.bodyAt + head.size) : undefined;
}

export const bytesOf = (value: Buffer): Buffer | undefined => bytesAt(value, 0);
export const textOf = (value: Buffer): string | undefined => textAt(value, 0);

function* valuesIn(container: Buffer, kind: "map" | "array", what: string): Generator<Buffer> {
  expectHead(container, kind, what);
  for (let at = head.bodyAt, left = head.size; left > 0; left--) {
    const end = skipValue(container, at);
    yield container.subarray(at, end);
    at = end;
  }
}

export const itemsOf = (array: Buffer, what: string): Generator<Buffer> => valuesIn(array, "array", what);

export function* entriesOf(map: Buffer, what: string): Generator<[key: Buffer, value: Buffer]> {
  let key: Buffer | undefined;
  for (const value of valuesIn(map, "map", what)) {
    if (key) yield [key, value];
    key = key ? undefined : value;
  }
}

/** A packed map, checked whole and indexed by key. Of repeated keys the last counts, as in Python. */
export class Fields {
  readonly keys: (string | undefined)[] = [];
  /** Where each key and each value starts, and then where the map ends. */
  private readonly offsets: number[] = [];

  constructor(
    readonly packed: Buffer,
    private readonly what: string,
  ) {
    expectHead(packed, "map", what);
    const count = head.size / 2;
    if (count > FIELDS_MAX) throw new PeerError(`${what} has over ${FIELDS_MAX} fields`);
    let at = head.bodyAt;
    for (let index = 0; index < count; index++) {
      const valueAt = skipValue(packed, at);
      this.keys.push(textAt(packed, at));
      this.offsets.push(at, valueAt);
      at = skipValue(packed, valueAt);
    }
    if (at !== packed.length) throw new PeerError(`stray bytes follow ${what}`);
    this.offsets.push(at);
  }

  /** The fields whose keys are text, with their values still packed. */
  *[Symbol.iterator](): Generator<[key: string, value: Buffer]> {
    for (const [index, key] of this.keys.entries()) if (key !== undefined) yield [key, this.rawAt(index)];
  }

  has(key: string): boolean {
    return this.keys.includes(key);
  }

  /** The field's value, still packed. */
  raw(key: string): Buffer | undefined {
    const index = this.keys.lastIndexOf(key);
    return index < 0 ? undefined : this.rawAt(index);
  }

  text(key: string): string | undefined {
    return textAt(this.packed, this.valueAt(key));
  }

  bytes(key: string): Buffer | undefined {
    return bytesAt(this.packed, this.valueAt(key));
  }

  kind(key: string): Kind | undefined {
    return readHead(this.packed, this.valueAt(key), head) ? head.kind : undefined;
  }

  number(key: string): number | undefined {
    const kind = this.kind(key);
    return kind === "int" || kind === "float" ? Number(this.value(key)) : undefined;
  }

  value(key: string): unknown {
    const raw = this.raw(key);
    return raw && unpack(raw);
  }

  /** A nested map, or undefined if the field is absent or something else. */
  fields(key: string): Fields | undefined {
    return this.kind(key) === "map" ? new Fields(this.needRaw(key), `"${key}" in ${this.what}`) : undefined;
  }

  needRaw(key: string): Buffer {
    return this.raw(key) ?? this.lacks(key);
  }

  needText(key: string): string {
    return this.text(key) ?? this.lacks(key);
  }

  needBytes(key: string): Buffer {
    return this.bytes(key) ?? this.lacks(key);
  }

  needFields(key: string): Fields {
    return this.fields(key) ?? this.lacks(key);
  }

  /** A copy without the keys in `drop`, and with the packed values of `set` in place of any it had. */
  rewrite(drop: readonly string[], set?: Record<string, Uint8Array>): Buffer {
    const parts: Uint8Array[] = [];
    let count = 0;
    let keptFrom: number | undefined;
    for (let index = 0; index <= this.keys.length; index++) {
      const key = this.keys[index];
      const replaced = key !== undefined && (drop.includes(key) || (set !== undefined && Object.hasOwn(set, key)));
      if (index < this.keys.length && !replaced) {
        keptFrom ??= this.offsets[index * 2];
        count++;
      } else if (keptFrom !== undefined) {
        parts.push(this.packed.subarray(keptFrom, this.offsets[index * 2]));
        keptFrom = undefined;
      }
    }
    for (const [key, value] of Object.entries(set ?? {})) {
      parts.push(pack(key), value);
      count++;
    }
    return Buffer.concat([mapHead(count), ...parts]);
  }

  private rawAt(index: number): Buffer {
    return this.packed.subarray(this.offsets[index * 2 + 1], this.offsets[index * 2 + 2]);
  }

  /** An absent key gives a position at which no head can be read. */
  private valueAt(key: string): number {
    return this.offsets[this.keys.lastIndexOf(key) * 2 + 1] ?? this.packed.length;
  }

  private lacks(key: string): never {
    throw new PeerError(`${this.what} has no valid "${key}"`);
  }
}
