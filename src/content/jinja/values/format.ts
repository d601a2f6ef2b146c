/** Python's `text.format(...)`. */
import { floatRepr } from "../../../python/spelling.ts";
import { isNumeric, type Value } from "../../../python/value.ts";
import { fail, unsupported } from "../failures.ts";
import { checkSize, spend } from "../limits.ts";
import type { Keywords } from "../objects.ts";
import { between, charactersOf } from "./characters.ts";
import { asFloat, asText, isInteger } from "./kinds.ts";
import { numberParts, padded } from "./layout.ts";
import { paidFor, reprOf, textOf } from "./text.ts";

/** `a.b` and `a[b]`, under the same rules as in a template. */
interface Access {
  attributeOf(value: Value, name: string): Value;
  itemOf(value: Value, key: Value): Value;
}

const FIELD = /\{\{|\}\}|\{(\w*)((?:\.\w+|\[[\w -]+\])*)(?:!([rs]))?(?::((?:[^{}]|\{\w*\})*))?\}|[{}]/g;
const SPEC = /^(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d*)([,_])?(?:\.(\d+))?([sdboxXeEfFgG%])?$/su;

function formatted(value: Value, spec: string): string {
  if (spec === "") return textOf(value);
  const odd = (): never => unsupported(`the format '${spec}' for this value`);
  const [, given, align, sign, alternate, zero, widthDigits, grouping, decimals, letter] = SPEC.exec(spec) ?? odd();
  const [fill, width] = [given ?? zero ?? " ", Number(widthDigits)];
  const precision = decimals === undefined ? undefined : Number(decimals);
  if (!isNumeric(value)) {
    if (sign || alternate || grouping || align === "=" || (letter ?? "s") !== "s") odd();
    return padded(between(charactersOf(paidFor(asText(value))), 0, precision), width, fill, align ?? "<");
  }

  const type = letter ?? (isInteger(value) ? "d" : "");
  const isAfterSign = (align ?? (zero && "=")) === "=";
  const takesNoPrecision = /^[dboxX]?$/.test(type);
  if (type === "s" || (takesNoPrecision && decimals) || (grouping && (isAfterSign || /[boxX]/.test(type)))) odd();
  const plus = sign === "-" ? "" : (sign ?? "");
  const style = { type: type === "%" ? "f" : type || "g", plus, alternate: Boolean(alternate), precision };
  const [head, rounded] = numberParts(type === "%" ? asFloat(value) * 100 : value, style);
  const digits = type === "" ? floatRepr(Math.abs(asFloat(value))) : rounded + (type === "%" ? type : "");
  const grouped = grouping ? digits.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, grouping)) : digits;
  if (isAfterSign) return head + padded(grouped, width - head.length, fill, ">");
  return padded(head + grouped, width, fill, align ?? ">");
}

export function braceFormat(format: string, args: Value[], keywords: Keywords, access: Access): string {
  let automatic = 0;
  let isNumbered = false;
  let length = format.length;

  function valueAt(name: string, path: string): Value {
    const isIndex = /^\d+$/.test(name);
    isNumbered ||= isIndex;
    const value = name === "" ? args[automatic++] : isIndex ? args[Number(name)] : keywords.get(name);
    if ((isNumbered && automatic > 0) || (name === "" && path)) unsupported("this mix of fields in a format");
    if (value === undefined) fail(`a format has no value for the field {${name}}`);
    return path.matchAll(/\.(\w+)|\[(.*?)\]/g).reduce((of: Value, [, attribute, key = ""]) => {
      return attribute ? access.attributeOf(of, attribute) : access.itemOf(of, /^\d+$/.test(key) ? BigInt(key) : key);
    }, value);
  }

  const fill = (text: string): string =>
    text.replace(FIELD, (whole, name: string | undefined, path: string, conversion?: string, spec = "") => {
      spend(whole.length);
      if (name === undefined) return whole[1] ?? unsupported("a lone brace or an unusual field in a format");
      const value = valueAt(name, path);
      const filled = formatted(conversion ? (conversion === "r" ? reprOf : textOf)(value) : value, fill(spec));
      length += filled.length;
      checkSize(length);
      return filled;
    });
  return paidFor(fill(format));
}
