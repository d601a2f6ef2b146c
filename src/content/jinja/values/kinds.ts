/** Takes a value for the type that an operation needs, or fails. */
import { type Dict, isNumeric, Opaque, Tuple, type Value } from "../../../python/value.ts";
import { fail, unsupported } from "../failures.ts";
import { HostObject } from "../objects.ts";
import { Markup } from "./markup.ts";
import { Undefined } from "./undefined.ts";

const SCALAR_NAMES: Record<string, string> = {
  boolean: "a bool",
  bigint: "an int",
  number: "a float",
  string: "a str",
};

export const isList = (value: Value): value is Value[] => Array.isArray(value) && !(value instanceof Tuple);

/** Never the value itself, which may be a secret. */
export function typeName(value: Value): string {
  if (value instanceof Opaque) return value instanceof HostObject ? value.typeName : "bytes or a date";
  if (Array.isArray(value)) return value instanceof Tuple ? "a tuple" : "a list";
  return value instanceof Map ? "a dict" : (SCALAR_NAMES[typeof value] ?? "None");
}

/** For an operation that these values do not allow. With plain data Python refuses too; with the rest it may not. */
export function misfit(operation: string, ...values: Value[]): never {
  for (const value of values) if (value instanceof Undefined) value.fail();
  const what = `${operation} ${values.map(typeName).join(" and ")}`;
  return values.some((value) => value instanceof Opaque) ? unsupported(what) : fail(`${what} is not possible`);
}

function unexpected(wanted: string, value: Value): never {
  return value instanceof Undefined ? value.fail() : unsupported(`${typeName(value)} in place of ${wanted}`);
}

export function asText(value: Value): string {
  if (typeof value === "string") return value;
  return value instanceof Markup ? value.text : unexpected("text", value);
}

/** For an operation that would treat text in another way if it were marked as safe. */
export const asPlainText = (value: Value): string =>
  typeof value === "string" ? value : unexpected("plain text", value);

export const asOptionalText = (value: Value): string | undefined => (value === null ? undefined : asText(value));

export const isInteger = (value: Value): value is bigint | boolean =>
  typeof value === "bigint" || typeof value === "boolean";

export const asInteger = (value: Value): bigint => (isInteger(value) ? BigInt(value) : unexpected("an int", value));

/** An index, a count or a width. */
export function asCount(value: Value): number {
  const count = Number(asInteger(value));
  return Number.isSafeInteger(count) ? count : unsupported("an index or count this large");
}

export function asFloat(value: Value): number {
  if (typeof value === "number") return value;
  const float = isNumeric(value) ? Number(value) : unexpected("a number", value);
  return Number.isFinite(float) ? float : fail("an int is too large for a float");
}

export const asDict = (value: Value): Dict => (value instanceof Map ? value : unexpected("a dict", value));
export const asList = (value: Value): Value[] => (isList(value) ? value : unexpected("a list", value));
export const asSequence = (value: Value): Value[] => (Array.isArray(value) ? value : unexpected("a list", value));
