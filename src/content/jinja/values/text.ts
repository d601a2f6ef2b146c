/** Values as text. */

import { repr, str } from "../../../python/repr.ts";
import { OrderedDict, Tuple, type Value } from "../../../python/value.ts";
import { doubleQuoted } from "../../../python/yaml/scalars.ts";
import { unsupported } from "../failures.ts";
import { spendOnText, weigh } from "../limits.ts";
import { classed, variesWithPython } from "../releases.ts";
import { View } from "./collections.ts";
import { Markup } from "./markup.ts";
import { listOf } from "./sequences.ts";

export function paidFor(text: string): string {
  spendOnText(text.length);
  return text;
}

export function joined(parts: string[], separator: string): string {
  if (parts.length === 0) return "";
  spendOnText(parts.reduce((length, part) => length + part.length + separator.length, -separator.length));
  return parts.join(separator);
}

export function repeated(text: string, count: number): string {
  if (count <= 0 || text === "") return "";
  spendOnText(text.length * count);
  return text.repeat(count);
}

/** Python's `repr`. */
export function reprOf(value: Value): string {
  if (value instanceof View) return `${value.className}(${reprOf(listOf(value))})`;
  weigh(value, (part) => {
    // Python 3.12 changed its spelling.
    if (part instanceof OrderedDict && part.size > 0) variesWithPython("making text of an OrderedDict");
  });
  return classed(paidFor(repr(value)));
}

/** Python's `str`, which `~` and the filters use. */
export function textOf(value: Value): string {
  if (typeof value === "string") return value;
  return Array.isArray(value) || value instanceof Map || value instanceof View ? reprOf(value) : str(value);
}

/** What `{{ value }}` writes. Salt prints every kind of dict alike, and in a way that YAML can mostly read. */
export function printed(value: Value): string {
  if (!Array.isArray(value) && !(value instanceof Map)) return textOf(value);
  weigh(value);
  return printedPart(value, str);
}

const HAS_BREAK = /[\n\r\t]/;

/** A dict's own values are written with `str` until a list comes between, and from there on with `repr`. */
function printedPart(value: Value, spell: (value: Value) => string): string {
  if (Array.isArray(value)) {
    if (value instanceof Tuple && value.constructor !== Tuple) unsupported("printing a group");
    const items = value.map((item) => printedPart(item, repr)).join(", ");
    return value instanceof Tuple ? `(${items}${value.length === 1 ? "," : ""})` : `[${items}]`;
  }
  if (value instanceof Map) {
    const entry = (item: Value): string => {
      if (item instanceof Markup && HAS_BREAK.test(item.text))
        unsupported("printing a dict that holds lines of YAML or JSON");
      return typeof item === "string" && HAS_BREAK.test(item) ? doubleQuoted(item) : printedPart(item, spell);
    };
    return `{${Array.from(value, ([key, item]) => `${reprOf(key)}: ${entry(item)}`).join(", ")}}`;
  }
  return typeof value === "string" || value instanceof Markup || value instanceof View ? reprOf(value) : spell(value);
}
