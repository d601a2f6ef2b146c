/** Filters that give numbers and truth values. */
import { isTruthy } from "../../../python/repr.ts";
import { isNumeric, Opaque, Tuple, type Value } from "../../../python/value.ts";
import type { Filters } from "../builtins.ts";
import { fail, unsupported } from "../failures.ts";
import { ARITHMETIC, positive } from "../values/arithmetic.ts";
import { asCount, asFloat, asList, asText, isInteger, misfit } from "../values/kinds.ts";
import { unmarked } from "../values/markup.ts";
import { floatFrom, integerFrom, isNegative, rounded, truncated } from "../values/numbers.ts";
import { listOf } from "../values/sequences.ts";
import { getterOf } from "./getters.ts";

function toFloat(given: Value): number | undefined {
  const value = unmarked(given);
  if (value instanceof Opaque) return misfit("making a number of", value);
  if (typeof value === "string") return floatFrom(value);
  return isNumeric(value) ? asFloat(value) : undefined;
}

function toInteger(given: Value, fallback: Value, base: Value): Value {
  const value = unmarked(given);
  if (isInteger(value)) return BigInt(value);
  const integer = typeof value === "string" ? integerFrom(value, asCount(base)) : undefined;
  if (integer !== undefined) return integer;
  const float = toFloat(value);
  return float === undefined ? fallback : truncated(float);
}

function toNumber(value: Value): Value {
  if (isNumeric(value)) return toInteger(value, null, 10n);
  return integerFrom(asText(value)) ?? floatFrom(asText(value)) ?? value;
}

function round(value: Value, precision: Value, method: Value): Value {
  const [number, decimals] = [positive(value), asCount(precision)];
  if (method === "common") return rounded(number, decimals);
  if (method !== "ceil" && method !== "floor") fail("round's method must be common, ceil or floor");
  const tens = ARITHMETIC["**"](10n, precision);
  const shifted = ARITHMETIC["*"](number, tens);
  const toWhole = method === "ceil" ? Math.ceil : Math.floor;
  return ARITHMETIC["/"](typeof shifted === "number" ? truncated(toWhole(shifted)) : shifted, tens);
}

function sum(items: Value[], start: Value): Value {
  if (typeof unmarked(start) === "string") fail("sum cannot join text");
  // Python 3.12 began to make up for rounding, which shows only after more than one addition.
  const mayRound = items.length <= 2 && start === 0n;
  return items.reduce((total, item) => {
    const next = ARITHMETIC["+"](total, item);
    if (mayRound || typeof next !== "number") return next;
    const isExact = next - Number(total) === Number(item) && next - Number(item) === Number(total);
    return isExact ? next : unsupported("a sum of floats that must be rounded");
  }, start);
}

function average(value: Value): Value {
  if (isNumeric(value)) return asFloat(value);
  const items = listOf(asList(value));
  return ARITHMETIC["/"](sum(items, 0n), BigInt(items.length));
}

function toBool(given: Value): boolean {
  const value = unmarked(given);
  if (value instanceof Opaque) return misfit("to_bool on", value);
  if (typeof value === "string") return ["yes", "1", "true"].includes(value.toLowerCase());
  if (isInteger(value)) return BigInt(value) > 0n;
  return typeof value !== "number" && !(value instanceof Tuple) && isTruthy(value);
}

export const NUMBER_FILTERS: Filters = {
  int: [{ default: 0n, base: 10n }, toInteger],
  float: [{ default: 0 }, (value, fallback) => toFloat(value) ?? fallback],
  abs: [{}, (value) => (isNegative(positive(value)) ? -positive(value) : positive(value))],
  round: [{ precision: 0n, method: "common" }, round],
  sum: [{ attribute: null, start: 0n }, (items, path, start) => sum(listOf(items).map(getterOf(path)), start)],

  avg: [{}, average],
  to_num: [{}, toNumber],
  str_to_num: [{}, toNumber],
  is_hex: [{}, (value) => integerFrom(asText(value), 16) !== undefined],
  to_bool: [{}, toBool],
};
