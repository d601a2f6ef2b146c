/** Python's `repr` and `str` of any value. */
import { Opaque, OrderedDict, spell, Tuple, type Value } from "./value.ts";

const ESCAPES: Record<string, string> = { "\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\", "'": "\\'" };

/** As Python and YAML escape a character that has no short form. */
export function hexEscape(character: string): [prefix: string, digits: string] {
  const digits = (character.codePointAt(0) ?? 0).toString(16);
  const [prefix, width] = digits.length <= 2 ? ["\\x", 2] : digits.length <= 4 ? ["\\u", 4] : ["\\U", 8];
  return [prefix, digits.padStart(width, "0")];
}

function textRepr(text: string): string {
  const quote = text.includes("'") && !text.includes('"') ? '"' : "'";
  const special = quote === "'" ? /[\\']|(?! )[\p{C}\p{Z}]/gu : /\\|(?! )[\p{C}\p{Z}]/gu;
  return quote + text.replaceAll(special, (character) => ESCAPES[character] ?? hexEscape(character).join("")) + quote;
}

export type EntryOrder = (map: Map<Value, Value>) => [Value, Value][];

export function repr(value: Value, order: EntryOrder = (map) => [...map]): string {
  const inner = (item: Value): string => repr(item, order);
  if (typeof value === "string") return textRepr(value);
  if (value instanceof Tuple) return `(${value.map(inner).join(", ")}${value.length === 1 ? "," : ""})`;
  if (Array.isArray(value)) return `[${value.map(inner).join(", ")}]`;
  if (!(value instanceof Map)) return spell(value);
  const entries = order(value).map(([key, item]) => `${inner(key)}: ${inner(item)}`);
  const braced = `{${entries.join(", ")}}`;
  return value instanceof OrderedDict ? `${value.className}(${value.size > 0 ? braced : ""})` : braced;
}

export function str(value: Value): string {
  if (value instanceof Opaque) return value.printed();
  return typeof value === "string" ? value : repr(value);
}

/** Python counts characters, not UTF-16 units. */
export const lengthOf = (text: string): number => text.length - (text.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);

export function isTruthy(value: Value | undefined): boolean {
  if (Array.isArray(value)) return value.length > 0;
  if (value instanceof Map) return value.size > 0;
  return value instanceof Opaque ? value.isTruthy() : Number.isNaN(value) || Boolean(value);
}
