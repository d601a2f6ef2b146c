import { isNumeric, Tuple, type Value } from "../../../python/value.ts";
import { fail, unsupported } from "../failures.ts";
import { spendOnItems } from "../limits.ts";
import type { Arithmetic } from "../syntax/tree.ts";
import { asCount, asFloat, asText, isInteger, misfit } from "./kinds.ts";
import { escapeHtml, Markup, unmarked } from "./markup.ts";
import { bounded, finite, tooLarge } from "./numbers.ts";
import { percentFormat } from "./percent.ts";
import { sequenceLike } from "./sequences.ts";
import { paidFor, repeated } from "./text.ts";

type Operation = (left: Value, right: Value) => Value;

const POWER_BITS_MAX = 10_000;

function numeric(
  operator: Arithmetic,
  onIntegers: (left: bigint, right: bigint) => Value,
  onFloats: (left: number, right: number) => number,
  onOthers?: (left: Value, right: Value) => Value | undefined,
): Operation {
  return (left, right) => {
    if (isInteger(left) && isInteger(right)) return onIntegers(BigInt(left), BigInt(right));
    if (isNumeric(left) && isNumeric(right)) return finite(onFloats(asFloat(left), asFloat(right)));
    return onOthers?.(left, right) ?? misfit(`'${operator}' on`, left, right);
  };
}

const nonZero = <Divisor extends bigint | number>(divisor: Divisor): Divisor =>
  Number(divisor) === 0 ? fail("division by zero") : divisor;

function joinedEnds(left: Value, right: Value): Value | undefined {
  if (typeof left === "string" && typeof right === "string") return paidFor(left + right);
  if (typeof unmarked(left) === "string" && typeof unmarked(right) === "string") {
    const safe = (part: Value): string => (part instanceof Markup ? part.text : escapeHtml(asText(part)));
    return new Markup(paidFor(safe(left) + safe(right)));
  }
  if (!Array.isArray(left) || !Array.isArray(right) || left instanceof Tuple !== right instanceof Tuple)
    return undefined;
  spendOnItems(left.length + right.length);
  return sequenceLike(left, left.concat(right));
}

function repetition(items: Value, times: Value): Value | undefined {
  if (!isInteger(times)) return undefined;
  if (typeof items === "string") return repeated(items, asCount(times));
  if (!Array.isArray(items)) return undefined;
  // Whether the copies are one and the same depends on whether Jinja works them out beforehand.
  if (items.some((item) => item instanceof Object)) unsupported("repeating a list that holds lists or dicts");
  const length = items.length * Math.max(0, asCount(times));
  spendOnItems(length);
  return sequenceLike(
    items,
    Array.from({ length }, (_, index) => items[index % items.length] as Value),
  );
}

function integerQuotient(left: bigint, right: bigint): number {
  const [top, bottom] = [Number(left), Number(nonZero(right))];
  const areExact = Number.isFinite(top + bottom) && BigInt(top) === left && BigInt(bottom) === right;
  return areExact ? top / bottom : unsupported("'/' on ints that no float can hold");
}

/** A remainder has the sign of the divisor. */
const integerRemainder = (left: bigint, right: bigint): bigint => ((left % nonZero(right)) + right) % right;

function floatDivision(left: number, right: number): [quotient: number, remainder: number] {
  if (!Number.isFinite(left + right)) unsupported("'//' or '%' on inf or nan");
  const rest = left % nonZero(right);
  const wraps = rest !== 0 && rest < 0 !== right < 0;
  const quotient = (left - rest) / right - Number(wraps);
  const floor = Math.floor(quotient);
  const whole = quotient === 0 ? 0 * Math.sign(left) * Math.sign(right) : floor + Number(quotient - floor > 0.5);
  return [whole, rest === 0 ? 0 * Math.sign(right) : wraps ? rest + right : rest];
}

function integerPower(base: bigint, exponent: bigint): bigint {
  // Jinja loses the brackets round a negative constant, unless the exponent is a constant too.
  if (base < 0n || exponent < 0n) unsupported("'**' on a negative number");
  return Number(exponent) * base.toString(2).length > POWER_BITS_MAX ? tooLarge() : bounded(base ** exponent);
}

/** Only where the result is exact, since libraries round others differently. */
function floatPower(base: number, exponent: number): number {
  const areWhole = Number.isInteger(base) && Number.isInteger(exponent) && !Object.is(base, -0);
  const power = areWhole ? Number(integerPower(BigInt(base), BigInt(exponent))) : Number.NaN;
  return Number.isSafeInteger(power) ? power : unsupported("'**' with a result that must be rounded");
}

// biome-ignore format: a table
export const ARITHMETIC: Record<Arithmetic, Operation> = {
  "+": numeric("+", (left, right) => bounded(left + right), (left, right) => left + right, joinedEnds),
  "-": numeric("-", (left, right) => bounded(left - right), (left, right) => left - right),
  "*": numeric("*", (left, right) => bounded(left * right), (left, right) => left * right,
    (left, right) => repetition(left, right) ?? repetition(right, left)),
  "/": numeric("/", integerQuotient, (left, right) => left / nonZero(right)),
  "//": numeric("//", (left, right) => (left - integerRemainder(left, right)) / right,
    (left, right) => floatDivision(left, right)[0]),
  "%": numeric("%", integerRemainder, (left, right) => floatDivision(left, right)[1],
    (left, right) => (typeof left === "string" ? percentFormat(left, right) : undefined)),
  "**": numeric("**", integerPower, floatPower),
};

export function positive(value: Value): bigint | number {
  if (isInteger(value)) return BigInt(value);
  return typeof value === "number" ? value : misfit("a sign before", value);
}

export const negative = (value: Value): Value => -positive(value);
