/** JSON as Python writes it: its spacing, its floats, and its NaN and Infinity. */
import { floatRepr } from "../../python/spelling.ts";
import { Opaque, spell, type Value } from "../../python/value.ts";

/** JSON allows DEL and the C1 controls bare, but a terminal acts on them. */
function quote(text: string): string {
  return JSON.stringify(text).replaceAll(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`);
}

function scalar(value: null | boolean | bigint | number): string {
  return typeof value === "number" && Number.isFinite(value) ? floatRepr(value) : String(value);
}

const keyText = (key: Value): string => (typeof key === "string" || key instanceof Object ? spell(key) : scalar(key));

/** A negative `indent` gives one line. */
export function renderJson(value: Value, indent: number, depth = 0): string {
  if (typeof value === "string" || value instanceof Opaque) return quote(spell(value));
  if (value === null || typeof value !== "object") return scalar(value);

  const render = (item: Value): string => renderJson(item, indent, depth + 1);
  const [open, close, items] = Array.isArray(value)
    ? ["[", "]", value.map(render)]
    : ["{", "}", Array.from(value, ([key, item]) => `${quote(keyText(key))}: ${render(item)}`)];
  if (indent < 0 || items.length === 0) return open + items.join(", ") + close;
  const newLine = (level: number): string => `\n${" ".repeat(indent * level)}`;
  return open + newLine(depth + 1) + items.join(`,${newLine(depth + 1)}`) + newLine(depth) + close;
}
