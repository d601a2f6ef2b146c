/** JSON as Python writes it: its spacing, its floats, and its NaN and Infinity. */
import { floatRepr } from "./spelling.ts";
import { type Dict, Opaque, spell, type Value } from "./value.ts";

export interface JsonStyle {
  /** One level's worth. Without it, all is on one line. */
  indent?: string;
  /** Characters to escape, besides those that JSON requires. */
  escaped?: RegExp;
  separators?: [betweenItems: string, afterKey: string];
  entriesOf?: (dict: Dict) => Iterable<[Value, Value]>;
}

export const unicodeEscape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;

function scalar(value: null | boolean | bigint | number): string {
  return typeof value === "number" && Number.isFinite(value) ? floatRepr(value) : String(value);
}

const keyText = (key: Value): string => (typeof key === "string" || key instanceof Object ? spell(key) : scalar(key));

export function jsonOf(root: Value, { indent, escaped, separators, entriesOf = (dict) => dict }: JsonStyle): string {
  const [comma, colon] = separators ?? [indent === undefined ? ", " : ",", ": "];
  const quote = (text: string): string =>
    escaped ? JSON.stringify(text).replace(escaped, unicodeEscape) : JSON.stringify(text);
  const newLine = (level: number): string => (indent === undefined ? "" : `\n${indent.repeat(level)}`);

  function write(value: Value, depth: number): string {
    if (typeof value === "string" || value instanceof Opaque) return quote(spell(value));
    if (value === null || typeof value !== "object") return scalar(value);
    const [open, close, items] = Array.isArray(value)
      ? ["[", "]", value.map((item) => write(item, depth + 1))]
      : ["{", "}", Array.from(entriesOf(value), ([key, item]) => quote(keyText(key)) + colon + write(item, depth + 1))];
    if (items.length === 0) return open + close;
    return open + newLine(depth + 1) + items.join(comma + newLine(depth + 1)) + newLine(depth) + close;
  }
  return write(root, 0);
}
