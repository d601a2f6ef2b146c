/** Numbers from text and as text. Rounding is done on a float's exact value, with a tie going to the even digit. */
import { fail, unsupported } from "../failures.ts";
import { spend } from "../limits.ts";
import { strip } from "./characters.ts";

/** Well under the 4,300 past which Python will not read or print an int. */
const DIGITS_MAX = 1000;
const INTEGER_LIMIT = 10n ** BigInt(DIGITS_MAX);
const STEPS_PER_ROUNDING = 64;

export const tooLarge = (): never => unsupported(`a number of over ${DIGITS_MAX} digits`);
export const bounded = (value: bigint): bigint =>
  value < INTEGER_LIMIT && -value < INTEGER_LIMIT ? value : tooLarge();

/** Jinja fails on these if it works them out beforehand, from constants. */
export const finite = (value: number): number => (Number.isFinite(value) ? value : unsupported("making inf or nan"));

const PREFIXES = new Map(Object.entries({ "0b": 2, "0o": 8, "0x": 16 }));
const FLOAT = /^[-+]?(?:\d+(?:_\d+)*(?:\.(?:\d+(?:_\d+)*)?)?|\.\d+(?:_\d+)*)(?:e[-+]?\d+(?:_\d+)*)?$/;

function numeral(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: whether Python strips these depends on the rest of the text
  if (/[^\P{Nd}0-9]|[\x1c-\x1f]/u.test(text)) unsupported("a number with unusual digits or spaces");
  return strip(text).replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** Python's `int(text, base)`, or undefined if it is no number. */
export function integerFrom(text: string, base = 10): bigint | undefined {
  if (base < 2 || base > 36) unsupported(`the base ${base}`);
  const [, sign, body = ""] = /^([-+]?)(.*)$/s.exec(numeral(text)) ?? [];
  const written = PREFIXES.get(body.slice(0, 2)) === base ? body.slice(2).replace(/^_/, "") : body;
  if (!/^[\da-z_]+$/.test(written) || /^_|__|_$/.test(written)) return undefined;
  spend(written.length);
  const digits = Array.from(written.replaceAll("_", ""), (digit) => Number.parseInt(digit, base));
  if (digits.some(Number.isNaN)) return undefined;
  if (digits.length > DIGITS_MAX) tooLarge();
  const size = digits.reduce((sum, digit) => sum * BigInt(base) + BigInt(digit), 0n);
  return sign === "-" ? -size : size;
}

/** Python's `float(text)`, or undefined if it is no number. */
export function floatFrom(text: string): number | undefined {
  const written = numeral(text);
  const isFloat = FLOAT.test(written) || /^[-+]?(nan|inf|infinity)$/.test(written);
  return isFloat ? finite(Number(written.replaceAll("_", ""))) : undefined;
}

export const truncated = (value: number): bigint =>
  Number.isFinite(value) ? BigInt(Math.trunc(value)) : unsupported("making an int of inf or nan");

/** The size of `value`, times ten to the `power`, rounded. */
function scaled(value: number | bigint, power: number): bigint {
  if (typeof value === "number" && !Number.isFinite(value)) unsupported("rounding inf or nan");
  if (Math.abs(power) > DIGITS_MAX) tooLarge();
  spend(STEPS_PER_ROUNDING);
  let [whole, divisor] = [value < 0 ? -value : value, 1n];
  for (; typeof whole === "number" && !Number.isInteger(whole); whole *= 2) divisor *= 2n;
  const tens = 10n ** BigInt(Math.abs(power));
  const [top, bottom] = power < 0 ? [BigInt(whole), divisor * tens] : [BigInt(whole) * tens, divisor];
  const [quotient, twiceLeft] = [top / bottom, 2n * (top % bottom)];
  return twiceLeft > bottom || (twiceLeft === bottom && quotient % 2n === 1n) ? quotient + 1n : quotient;
}

export const isNegative = (value: number | bigint): boolean => value < 0 || Object.is(value, -0);

function withPoint(digits: bigint, decimals: number): string {
  const text = String(digits).padStart(decimals + 1, "0");
  return decimals > 0 ? `${text.slice(0, -decimals)}.${text.slice(-decimals)}` : text;
}

/** The power of ten that leaves one digit before the point, once rounded to `decimals`. */
function exponentOf(value: number, decimals: number): number {
  if (value === 0) return 0;
  let exponent = Math.floor(Math.log10(Math.abs(value))) - 1;
  while (String(scaled(value, decimals - exponent)).length > decimals + 1) exponent++;
  return exponent;
}

/** The size of a float in the format `e`, `f` or `g`. */
export function floatDigits(value: number, format: string, precision: number): string {
  if (format === "f") return withPoint(scaled(value, precision), precision);
  const decimals = format === "g" ? Math.max(0, precision - 1) : precision;
  const exponent = exponentOf(value, decimals);
  const isPlain = format === "g" && exponent >= -4 && exponent <= decimals;
  const digits = withPoint(scaled(value, decimals - exponent), isPlain ? decimals - exponent : decimals);
  const shown = format === "g" && digits.includes(".") ? digits.replace(/\.?0*$/, "") : digits;
  return isPlain ? shown : `${shown}e${exponent < 0 ? "-" : "+"}${String(Math.abs(exponent)).padStart(2, "0")}`;
}

/** Python's `round(value, decimals)`. */
export function rounded(value: number | bigint, decimals: number): number | bigint {
  if (typeof value === "bigint" && decimals >= 0) return value;
  const digits = scaled(value, decimals);
  const size = typeof value === "bigint" ? digits * 10n ** BigInt(-decimals) : Number(`${digits}e${-decimals}`);
  if (size === Infinity) fail("a rounded number is too large");
  return isNegative(value) ? -size : size;
}
