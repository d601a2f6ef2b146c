/** Values as Python's `pprint` lays them out: on one line where that fits in 80 columns, and otherwise an item a line. */

import { type EntryOrder, lengthOf, repr } from "./repr.ts";
import { byCodePoint, bytesRepr } from "./spelling.ts";
import { Binary, bySize, isNumeric, spell, type Value } from "./value.ts";

const WIDTH = 80;
// biome-ignore lint/suspicious/noControlCharactersInRegex: Python ends a line at each of these
const AFTER_LINE = /(?<=[\n\v\f\x1c-\x1e\x85\u2028\u2029]|\r(?!\n))/;
const BEFORE_WORD = /(?<=\s)(?=\S)/;

/** Keys of different types go by the names of their types. */
const rankOf = (key: Value): number => (key === null ? 0 : isNumeric(key) ? 1 : 2);

const sorted: EntryOrder = (map) =>
  [...map].sort(([left], [right]) => {
    if (isNumeric(left) && isNumeric(right)) return bySize(left, right);
    return rankOf(left) - rankOf(right) || byCodePoint(spell(left), spell(right));
  });

/** Joins parts into as few literals as fit. The last must also leave room for `after`. */
function fill(parts: string[], literal: (text: string) => string, width: number, after: number): string[] {
  const pieces = [""];
  for (const [index, part] of parts.entries()) {
    const joined = pieces.at(-1) + part;
    const fits = lengthOf(literal(joined)) <= width - (index === parts.length - 1 ? after : 0);
    if (fits || joined === part) pieces[pieces.length - 1] = joined;
    else pieces.push(part);
  }
  return pieces.map(literal);
}

function literalsOf(value: string | Binary, width: number, after: number): string[] {
  if (value instanceof Binary) {
    const words = value.bytes.toString("latin1").match(/.{1,4}/gs) ?? [];
    const literal = (text: string): string => bytesRepr(Buffer.from(text, "latin1"));
    return fill(words, literal, width, value.bytes.length % 4 === 0 ? 0 : after);
  }
  return value.split(AFTER_LINE).flatMap((line, index, { length }) => {
    return fill(line.split(BEFORE_WORD), repr, width, index === length - 1 ? after : 0);
  });
}

export function pformat(root: Value, step = 1): string {
  /** `after` is how many characters follow the value on its last line. */
  function format(value: Value, column: number, after: number): string {
    const whole = repr(value, sorted);
    if (lengthOf(whole) <= WIDTH - column - after) return whole;
    if (typeof value === "string" || value instanceof Binary) {
      const bracket = Number(value === root);
      const literals = literalsOf(value, WIDTH - column - bracket, after + bracket);
      const text = literals.join(`\n${" ".repeat(column + bracket)}`);
      return bracket && literals.length > 1 ? `(${text})` : text;
    }
    if (!Array.isArray(value) && !(value instanceof Map)) return whole;

    const labelled = Array.isArray(value)
      ? value.map((item) => ["", item] as const)
      : sorted(value).map(([key, item]) => [`${repr(key)}: `, item] as const);
    const items = labelled.map(([label, item], index) => {
      return label + format(item, column + step + lengthOf(label), index === labelled.length - 1 ? after + 1 : 1);
    });
    return whole[0] + " ".repeat(Math.max(0, step - 1)) + items.join(`,\n${" ".repeat(column + step)}`) + whole.at(-1);
  }
  return format(root, 0, 0);
}
