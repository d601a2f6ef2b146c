/** What `%`, `format` and the padding methods share. */
import { lengthOf } from "../../../python/repr.ts";
import type { Value } from "../../../python/value.ts";
import { unsupported } from "../failures.ts";
import { asFloat, asInteger } from "./kinds.ts";
import { floatDigits, isNegative } from "./numbers.ts";
import { repeated } from "./text.ts";

const BASES = new Map(Object.entries({ d: 10, b: 2, o: 8, x: 16 }));

/** `align` is `<`, `>` or `^`. */
export function padded(text: string, width: number, fill: string, align: string): string {
  const room = width - lengthOf(text);
  const before = align === ">" ? room : align === "^" ? Math.floor(room / 2) : 0;
  return repeated(fill, before) + text + repeated(fill, room - before);
}

interface NumberStyle {
  type: string;
  /** What stands before a number that is not negative. */
  plus: string;
  /** `#` */
  alternate: boolean;
  precision?: number;
}

/** Zeros may go between the two. */
export function numberParts(
  value: Value,
  { type, plus, alternate, precision }: NumberStyle,
): [head: string, digits: string] {
  const format = type.toLowerCase();
  const cased = (text: string): string => (type === format ? text : text.toUpperCase());
  const base = BASES.get(format);
  if (base === undefined) {
    if (alternate) unsupported("'#' in the format of a float");
    const float = asFloat(value);
    return [isNegative(float) ? "-" : plus, cased(floatDigits(float, format, precision ?? 6))];
  }
  const integer = asInteger(value);
  const prefix = alternate && base !== 10 ? `0${type}` : "";
  const digits = (integer < 0n ? -integer : integer).toString(base);
  return [(integer < 0n ? "-" : plus) + prefix, padded(cased(digits), precision ?? 0, "0", ">")];
}
