/** Python's `text % values`. */
import { Tuple, type Value } from "../../../python/value.ts";
import { fail, unsupported } from "../failures.ts";
import { checkSize, spend } from "../limits.ts";
import { between, charactersOf } from "./characters.ts";
import { asDict, isList } from "./kinds.ts";
import { numberParts, padded } from "./layout.ts";
import { truncated } from "./numbers.ts";
import { paidFor, reprOf, textOf } from "./text.ts";

const FIELD = /%(?:\(([^()]*)\))?([-+ #0]*)(\d*)(?:\.(\d*))?(.?)/gs;

function field(value: Value, flags: string, width: number, precision: number | undefined, letter: string): string {
  const align = flags.includes("-") ? "<" : ">";
  if (letter === "s" || letter === "r") {
    const text = paidFor(letter === "s" ? textOf(value) : reprOf(value));
    return padded(precision === undefined ? text : between(charactersOf(text), 0, precision), width, " ", align);
  }
  const type = "iu".includes(letter) ? "d" : letter;
  const plus = ["+", " "].find((flag) => flags.includes(flag)) ?? "";
  const number = type === "d" && typeof value === "number" ? truncated(value) : value;
  const [head, digits] = numberParts(number, { type, plus, alternate: flags.includes("#"), precision });
  if (flags.includes("0") && align === ">") return head + padded(digits, width - head.length, "0", align);
  return padded(head + digits, width, " ", align);
}

export function percentFormat(format: string, given: Value): string {
  const waiting = given instanceof Tuple ? given.toReversed() : [given];
  let length = format.length;
  const text = format.replace(FIELD, (whole, key: string | undefined, flags, width, precision, letter) => {
    spend(1);
    if (whole === "%%") return "%";
    if (!/[srdiuoxXeEfFgG]/.test(letter)) unsupported(`the format %${letter}`);
    if (key !== undefined) waiting.length = 0;
    const value = key === undefined ? waiting.pop() : asDict(given).get(key);
    if (value === undefined) fail("a format has a field for which there is no value");
    const filled = field(value, flags, Number(width), precision === undefined ? undefined : Number(precision), letter);
    length += filled.length;
    checkSize(length);
    return filled;
  });
  // What could be looked into by a key need not be used.
  if (waiting.length > 0 && !(given instanceof Map || isList(given))) fail("a format has more values than fields");
  return paidFor(text);
}
