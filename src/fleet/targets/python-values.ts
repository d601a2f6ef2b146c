/** Grains and pillar as a minion holds them. Salt matches a value by its text in Python, so `1.0` is not `1`. */
import { type Dict, Opaque, OrderedDict, Tuple, type Value } from "../../python/value.ts";
import { bytesOf, entriesOf, itemsOf, kindOf } from "../../wire/fields.ts";
import { unpack } from "../../wire/msgpack.ts";
import type { Effort } from "./effort.ts";
import { Unjudgeable } from "./errors.ts";

/** Bytes, a date, or nesting that is too deep. */
const OPAQUE = new Opaque("...");
const DEPTH_MAX = 50;
const STEPS_PER_VALUE = 30;
const BYTES_PER_STEP = 8;

export type { Dict, Value };

export function decodeValue(packed: Buffer, effort: Effort, depth = 0): Value {
  effort.spend(STEPS_PER_VALUE + packed.length / BYTES_PER_STEP);
  const inner = (each: Buffer): Value => decodeValue(each, effort, depth + 1);
  switch (depth > DEPTH_MAX ? undefined : kindOf(packed)) {
    case "map":
      return new Map(entriesOf(packed, "a mapping").map(([key, value]) => [inner(key), inner(value)]));
    case "array":
      return itemsOf(packed, "a list").map(inner).toArray();
    case "str": {
      const text = String(bytesOf(packed));
      return text.includes("\ufffd") ? OPAQUE : text;
    }
    case "int":
      return BigInt(unpack(packed) as number | bigint);
    case "float":
    case "bool":
    case "nil":
      return unpack(packed) as number | boolean | null;
    default:
      return OPAQUE;
  }
}

const isNumeric = (value: Value): boolean => ["number", "bigint", "boolean"].includes(typeof value);

export function lookUp(dict: Dict, key: Value, effort: Effort): Value | undefined {
  if (!isNumeric(key)) return dict.get(key);
  effort.spend(dict.size * STEPS_PER_VALUE);
  // biome-ignore lint/suspicious/noDoubleEquals: to Python, `1`, `1.0` and `True` are one key
  return dict.entries().find(([each]) => isNumeric(each) && each == key)?.[1];
}

/** Python's `str`. */
export const textOfValue = (value: Value, effort: Effort): string =>
  typeof value === "string" ? value : repr(value, effort);

function repr(value: Value, effort: Effort): string {
  effort.spend(STEPS_PER_VALUE + (typeof value === "string" ? value.length * 2 : 0));
  if (value instanceof Opaque || value instanceof Tuple || value instanceof OrderedDict) throw new Unjudgeable();
  if (value === null) return "None";
  if (Array.isArray(value)) return `[${value.map((item) => repr(item, effort)).join(", ")}]`;
  if (value instanceof Map) {
    return `{${[...value].map(([key, item]) => `${repr(key, effort)}: ${repr(item, effort)}`).join(", ")}}`;
  }
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") return reprOfFloat(value);
  return typeof value === "string" ? reprOfText(value) : String(value);
}

function reprOfFloat(value: number): string {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "inf").toLowerCase();
  const size = Math.abs(value);
  if (size >= 1e16 || (size < 1e-4 && size > 0)) return value.toExponential().replace(/(?<=e.)\d$/, "0$&");
  return Object.is(value, -0) ? "-0.0" : `${value}${Number.isInteger(value) ? ".0" : ""}`;
}

const ESCAPES = new Map(Object.entries({ "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" }));

function reprOfText(text: string): string {
  // Which of these Python escapes depends on its Unicode tables.
  if (/[^\P{C}\n\r\t]|[^\P{Z} ]/u.test(text)) throw new Unjudgeable();
  const escaped = text.replace(/[\\\n\r\t]/g, (character) => ESCAPES.get(character) as string);
  return text.includes("'") && !text.includes('"') ? `"${escaped}"` : `'${escaped.replaceAll("'", "\\'")}'`;
}
