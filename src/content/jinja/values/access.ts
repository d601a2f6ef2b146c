/** `a.b` and `a[b]`. Each falls back on the other, and names are looked up in tables, never on the runtime's objects. */
import { Binary, Opaque, OrderedDict, Tuple, type Value } from "../../../python/value.ts";
import type { Method } from "../builtins.ts";
import { unsupported } from "../failures.ts";
import { spendOnText } from "../limits.ts";
import { DICT_METHODS, LIST_METHODS, TUPLE_METHODS } from "../methods/collections.ts";
import { BYTES_METHODS, MARKUP_METHODS, TEXT_METHODS } from "../methods/text.ts";
import { Callable, HostObject } from "../objects.ts";
import { charactersOf } from "./characters.ts";
import { braceFormat } from "./format.ts";
import { isHashable, lookUp } from "./keys.ts";
import { isInteger, misfit, typeName } from "./kinds.ts";
import { Markup, markedLike, unmarked } from "./markup.ts";
import { Undefined } from "./undefined.ts";

/** One of what `groupby` gives. */
export class Group extends Tuple {}

/** Attributes that Python has and Brine has not. Any other name is known to be undefined. */
const OTHER_ATTRIBUTES = {
  text: /^(casefold|expandtabs|format_map|is(ascii|identifier|printable|title)|maketrans|swapcase|translate)$/,
  number: /^(real|imag|numerator|denominator|conjugate|hex|fromhex|(as|bit|from|is|to)_\w+)$/,
};

function method<Self extends Value>(table: Map<string, Method<Self>>, self: Self, name: string): Value | undefined {
  const run = table.get(name);
  return run && new Callable(name, (args, keywords) => run(self, args, keywords));
}

function ownAttribute(value: Value, name: string): Value | undefined {
  const lacking = (): never => unsupported(`the attribute '${name}' of ${typeName(value)}`);
  if (name.startsWith("__") && name.endsWith("__")) return lacking();
  if (value instanceof Map) {
    const isOther = name === "fromkeys" || (name === "move_to_end" && value instanceof OrderedDict);
    return isOther ? lacking() : method(DICT_METHODS, value, name);
  }
  if (typeof value === "string") {
    if (name === "format") return new Callable(name, (args, keywords) => braceFormat(value, args, keywords, ACCESS));
    return method(TEXT_METHODS, value, name) ?? (OTHER_ATTRIBUTES.text.test(name) ? lacking() : undefined);
  }
  if (value instanceof Group && (name === "grouper" || name === "list")) return value[Number(name === "list")];
  if (Array.isArray(value))
    return method(value instanceof Tuple ? TUPLE_METHODS : LIST_METHODS, value as Value[], name);
  if (value instanceof Markup) return method(MARKUP_METHODS, value, name) ?? lacking();
  if (value instanceof Binary) return method(BYTES_METHODS, value, name) ?? lacking();
  if (value instanceof Opaque) return value instanceof HostObject ? value.attribute(name) : lacking();
  return value !== null && OTHER_ATTRIBUTES.number.test(name) ? lacking() : undefined;
}

function ownItem(value: Value, key: Value): Value | undefined {
  if (value instanceof Map) return typeof key === "string" || isHashable(key) ? lookUp(value, key) : undefined;
  const items = unmarked(value);
  if (items instanceof Opaque) return items instanceof HostObject ? items.item(key) : misfit("a subscript of", items);
  if (!isInteger(key)) return undefined;
  if (typeof items !== "string") return Array.isArray(items) ? items.at(Number(key)) : undefined;
  spendOnText(items.length);
  const character = charactersOf(items).at(Number(key));
  return character && markedLike(value, character);
}

function orUndefined(found: Value | undefined, value: Value, key: Value): Value {
  if (found !== undefined) return found;
  const named = typeof key === "string" ? `'${key}'` : typeof key === "bigint" ? `item ${key}` : "such item";
  return new Undefined(`${typeName(value)} has no ${named}`);
}

export function attributeOf(value: Value, name: string): Value {
  const found = ownAttribute(value, name);
  return found === undefined ? orUndefined(ownItem(value, name), value, name) : found;
}

export function itemOf(value: Value, given: Value): Value {
  const key = unmarked(given);
  const found = ownItem(value, key);
  return orUndefined(found === undefined && typeof key === "string" ? ownAttribute(value, key) : found, value, key);
}

/** The filter `attr`, which does not look at items. */
export const attributeOnly = (value: Value, name: string): Value => orUndefined(ownAttribute(value, name), value, name);

const ACCESS = { attributeOf, itemOf };
