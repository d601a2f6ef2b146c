/** A packed value as Salt's Python sees it. `unpack` would lose what shows in output: 1.0, key types, key order. */
import { isUtf8 } from "node:buffer";
import { countValues, EXT_DATETIME, newHead, readHead } from "../wire/scan.ts";
import { byCodePoint, bytesRepr, datetimeRepr, floatRepr } from "./spelling.ts";

/** Something that JSON has no form for, and the way Python spells it. */
export class Opaque {
  constructor(readonly repr: string) {}

  /** About how many characters it holds. */
  get weight(): number {
    return this.repr.length;
  }

  /** Python's `repr`. This and the rest are for subclasses with rules of their own. */
  spelled(): string {
    return this.repr;
  }

  /** Python's `str`. */
  printed(): string {
    return this.spelled();
  }

  isTruthy(): boolean {
    return true;
  }

  equals(other: Value): boolean {
    return other instanceof Opaque && other.repr === this.repr;
  }
}

/** Bytes that are not text. */
export class Binary extends Opaque {
  constructor(readonly bytes: Buffer) {
    super(bytesRepr(bytes));
  }

  override isTruthy(): boolean {
    return this.bytes.length > 0;
  }
}

export class DateTime extends Opaque {
  constructor(
    repr: string,
    /** Such as `2020-01-02 03:04:05`. */
    readonly text: string,
  ) {
    super(repr);
  }

  override printed(): string {
    return this.text;
  }
}

/** Packed like a list, but spelled in its own way and equal to no list. */
export class Tuple extends Array<Value> {
  /** `map`, `slice` and the like give lists. */
  static override get [Symbol.species](): ArrayConstructor {
    return Array;
  }
}

export function tuple(items: Iterable<Value>): Tuple {
  const made = new Tuple();
  for (const item of items) made.push(item);
  return made;
}

/** Any dict keeps its order. This one also keeps it in YAML, minds it when compared, and is spelled with its class. */
export class OrderedDict extends Map<Value, Value> {
  get className(): string {
    return "OrderedDict";
  }
}

export type Dict = Map<Value, Value>;

/** A bigint is an integer, and a number is always a float. */
export type Value = null | boolean | bigint | number | string | Opaque | Value[] | Map<Value, Value>;

export function decodeValue(packed: Buffer): Value {
  countValues(packed);
  const head = newHead();
  let at = 0;

  function next(): Value {
    const marker = packed.readUInt8(at);
    readHead(packed, at, head);
    const { kind, bodyAt, size } = head;
    at = bodyAt;
    if (kind === "array") return Array.from({ length: size }, next);
    if (kind === "map") return new Map(Array.from({ length: size / 2 }, () => [next(), next()]));
    at += size;
    const body = packed.subarray(bodyAt, at);
    switch (kind) {
      case "nil":
        return null;
      case "bool":
        return marker === 0xc3;
      case "int":
        return integer(marker, body);
      case "float":
        return size === 4 ? body.readFloatBE() : body.readDoubleBE();
      case "ext":
        return extension(body.readInt8(), body.subarray(1));
      default:
        return isUtf8(body) ? body.toString() : new Binary(body);
    }
  }
  return next();
}

function integer(marker: number, body: Buffer): bigint {
  if (body.length === 0) return BigInt.asIntN(8, BigInt(marker));
  const unsigned = body.length === 8 ? body.readBigUInt64BE() : BigInt(body.readUIntBE(0, body.length));
  return marker < 0xd0 ? unsigned : BigInt.asIntN(body.length * 8, unsigned);
}

function extension(type: number, payload: Buffer): Opaque {
  const repr = type === EXT_DATETIME ? datetimeRepr(payload) : constantRepr(payload);
  if (repr === undefined) return new Binary(payload);
  if (type !== EXT_DATETIME) return new Opaque(repr);
  return new DateTime(repr, String(payload).replace(/^(....)(..)(..)T(.*?)(\.0+)?$/, "$1-$2-$3 $4"));
}

/** The payload is a packed `[name, value]`. Salt's own constants have no value. */
function constantRepr(payload: Buffer): string | undefined {
  const head = newHead();
  if (payload[0] !== 0x92 || !readHead(payload, 1, head) || head.kind !== "str") return undefined;
  return `<Constant.${payload.toString("utf8", head.bodyAt, head.bodyAt + head.size)}>`;
}

/** Python's `str`, for a scalar or a map's key. Python allows no container as a key, so its form here is ours. */
export function spell(value: Value): string {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return floatRepr(value);
  if (typeof value !== "object") return String(value);
  return value instanceof Opaque ? value.spelled() : `(${[...value].map(spell).join(", ")})`;
}

export type Numeric = boolean | bigint | number;

export const isNumeric = (value: Value): value is Numeric =>
  typeof value === "boolean" || typeof value === "bigint" || typeof value === "number";

export const bySize = (left: Numeric, right: Numeric): number => Number(left > right) - Number(left < right);

/** Keys sort as numbers if all are numbers, and otherwise as text. */
export function sortedEntries(map: Map<Value, Value>): [key: Value, value: Value][] {
  if (map.keys().every(isNumeric)) return [...map].sort(([left], [right]) => bySize(left as Numeric, right as Numeric));
  return [...map].sort(([left], [right]) => byCodePoint(spell(left), spell(right)));
}

export function withSortedKeys(value: Value): Value {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  return value instanceof Map ? new Map(sortedEntries(value).map(([key, item]) => [key, withSortedKeys(item)])) : value;
}
