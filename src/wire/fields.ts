/** Reads packed maps and arrays in place. Values that are not asked for are never decoded, so they pass unchanged. */
import { mapHead, unpack } from "./msgpack.ts";
import { PeerError } from "./peer-error.ts";
import { type Kind, newHead, readHead, skipValue } from "./scan.ts";
import { type Packable, Writer } from "./writer.ts";

/** Salt's messages have a few dozen fields, and users' events rarely more. Larger maps are walked with `entriesOf`. */
const FIELDS_MAX = 65_536;
/** A search for each key is quickest for a few, but took tens of seconds for 60,000. */
const SEARCHED_KEYS_MAX = 16;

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

/** One character for each byte of the key in UTF-8. */
const spelling = (key: string): string => (/^[ -~]*$/.test(key) ? key : Buffer.from(key).toString("latin1"));

const writer = new Writer();

/**
 * A packed map, checked whole and indexed by key. Of repeated keys the last counts, as in Python. Keys are compared as
 * bytes, since making a string of each cost more than the rest of the scan.
 */
export class Fields {
  /** For each field: where it starts, the size of its key's text or -1, and where its value starts. Then the end. */
  private readonly places: number[];

  constructor(
    readonly packed: Buffer,
    private readonly what: string,
  ) {
    expectHead(packed, "map", what);
    const count = head.size / 2;
    if (count > FIELDS_MAX) throw new PeerError(`${what} has over ${FIELDS_MAX} fields`);
    // Each field takes two bytes at least, so a head alone cannot claim much memory.
    const places = new Array<number>(3 * Math.min(count, packed.length) + 1);
    let at = head.bodyAt;
    for (let place = 0; place < 3 * count; place += 3) {
      const valueAt = skipValue(packed, at);
      places[place] = at;
      places[place + 1] = isStringAt(packed, at) ? head.size : -1;
      places[place + 2] = valueAt;
      at = skipValue(packed, valueAt);
    }
    if (at !== packed.length) throw new PeerError(`stray bytes follow ${what}`);
    places[3 * count] = at;
    this.places = places;
  }

  /** The fields whose keys are text, with their values still packed. */
  *[Symbol.iterator](): Generator<[key: string, value: Buffer]> {
    for (let place = 0; place < this.places.length - 1; place += 3) {
      const key = textAt(this.packed, this.at(place));
      if (key !== undefined) yield [key, this.rawAt(place)];
    }
  }

  has(key: string): boolean {
    return this.find(key) >= 0;
  }

  /** The field's value, still packed. */
  raw(key: string): Buffer | undefined {
    const place = this.find(key);
    return place < 0 ? undefined : this.rawAt(place);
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
    const marker = this.packed[this.valueAt(key)];
    if (marker !== undefined && marker < 0x80) return marker;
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

  /** A copy without the keys in `drop`, and with the values of `set` in place of any it had. */
  rewrite(drop: readonly string[], set?: Record<string, Packable>): Buffer {
    return this.writeTo(writer.begin(), drop, set).finish();
  }

  /** Like `rewrite`, as part of a larger message. */
  writeTo(into: Writer, drop: readonly string[], set: Record<string, Packable> = {}): Writer {
    const added = Object.keys(set);
    const gone = this.placesOf(drop, added);
    into.mapHead(this.count - gone.length + added.length);
    let from = this.at(0);
    for (const place of gone) {
      into.bytes(this.packed, from, this.at(place));
      from = this.at(place + 3);
    }
    into.bytes(this.packed, from);
    for (const key of added) into.text(key).value(set[key] as Packable);
    return into;
  }

  /** Joined, these are the map without the keys in `drop`. */
  partsWithout(drop: readonly string[]): Buffer[] {
    const gone = this.placesOf(drop);
    const starts = [this.at(0), ...gone.map((place) => this.at(place + 3))];
    const kept = starts.map((start, index) => this.packed.subarray(start, this.at(gone[index] ?? 3 * this.count)));
    return [mapHead(this.count - gone.length), ...kept];
  }

  private get count(): number {
    return (this.places.length - 1) / 3;
  }

  /** Of every field with one of the keys, in order. */
  private placesOf(keys: readonly string[], moreKeys: readonly string[] = []): number[] {
    if (keys.length + moreKeys.length > SEARCHED_KEYS_MAX) return this.placesAmong([...keys, ...moreKeys]);
    const found: number[] = [];
    for (const key of keys) this.findAll(key, found);
    for (const key of moreKeys) this.findAll(key, found);
    return found.sort((a, b) => a - b);
  }

  private placesAmong(keys: readonly string[]): number[] {
    const wanted = new Set(keys.map(spelling));
    const found: number[] = [];
    for (let place = 0; place < this.places.length - 1; place += 3) {
      const [size, end] = [this.at(place + 1), this.at(place + 2)];
      if (size >= 0 && wanted.has(this.packed.toString("latin1", end - size, end))) found.push(place);
    }
    return found;
  }

  private at(place: number): number {
    return this.places[place] as number;
  }

  /** The place of the last such field before `end`, or a negative number. */
  private find(key: string, end = this.places.length - 1): number {
    const wanted = spelling(key);
    let place = end - 3;
    while (place >= 0 && !(this.at(place + 1) === wanted.length && this.isNamed(place, wanted))) place -= 3;
    return place;
  }

  private findAll(key: string, found: number[]): void {
    const last = this.find(key);
    if (last < 0 || found.includes(last)) return;
    for (let place = last; place >= 0; place = this.find(key, place)) found.push(place);
  }

  private isNamed(place: number, wanted: string): boolean {
    const start = this.at(place + 2) - wanted.length;
    let same = 0;
    while (same < wanted.length && this.packed[start + same] === wanted.charCodeAt(same)) same++;
    return same === wanted.length;
  }

  private rawAt(place: number): Buffer {
    return this.packed.subarray(this.at(place + 2), this.at(place + 3));
  }

  /** An absent key gives a position at which no head can be read. */
  private valueAt(key: string): number {
    const place = this.find(key);
    return place < 0 ? this.packed.length : this.at(place + 2);
  }

  private lacks(key: string): never {
    throw new PeerError(`${this.what} has no valid "${key}"`);
  }
}
