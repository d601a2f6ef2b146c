/** Jinja's filters for lists and dicts. Those that give generators do nothing until they are read. */

import { isTruthy } from "../../../python/repr.ts";
import { tuple, type Value } from "../../../python/value.ts";
import { type Filters, NEEDED } from "../builtins.ts";
import { fail, unsupported } from "../failures.ts";
import { spendOnItems } from "../limits.ts";
import { reversed } from "../methods/cutting.ts";
import { isWrapped } from "../objects.ts";
import { attributeOnly, Group, itemOf } from "../values/access.ts";
import { Unordered, View } from "../values/collections.ts";
import { isMatch, sorted } from "../values/compare.ts";
import { asCount, asDict, asText, misfit } from "../values/kinds.ts";
import { Markup, markedLike, unmarked } from "../values/markup.ts";
import { counted, iterate, Lazy, listOf, sizeOf } from "../values/sequences.ts";
import { joined, textOf } from "../values/text.ts";
import { Undefined } from "../values/undefined.ts";
import { caseRule, getterOf } from "./getters.ts";

function sort(value: Value, reverse: Value, caseSensitive: Value, given: Value): Value {
  const attribute = unmarked(given);
  const getters = (typeof attribute === "string" ? attribute.split(",") : [attribute]).map((path) => getterOf(path));
  const cased = caseRule(caseSensitive);
  const keyOf = (item: Value): Value => getters.map((get) => cased(get(item)));
  if (!(value instanceof Unordered)) return sorted(listOf(value), keyOf, asCount(reverse) !== 0);
  const items = sorted(value.members, keyOf, asCount(reverse) !== 0);
  const hasTie = items.slice(1).some((item, index) => isMatch(keyOf(item), keyOf(items[index] as Value)));
  return hasTie ? unsupported("the order of a set") : items;
}

function dictsort(value: Value, caseSensitive: Value, by: Value, reverse: Value): Value {
  if (by !== "key" && by !== "value") fail("dictsort sorts by key or by value");
  const cased = caseRule(caseSensitive);
  const pairs = sorted([...asDict(value)], ([key, item]) => cased(by === "key" ? key : item), asCount(reverse) !== 0);
  return pairs.map((pair) => tuple(pair));
}

function groupby(value: Value, attribute: Value, fallback: Value, caseSensitive: Value): Value {
  const [get, cased] = [getterOf(attribute, fallback), caseRule(caseSensitive)];
  const groups: [Value, Value[]][] = [];
  for (const item of sorted(listOf(value), (each) => cased(get(each)))) {
    const last = groups.at(-1);
    if (last && isMatch(cased(last[0]), cased(get(item)))) last[1].push(item);
    else groups.push([get(item), [item]]);
  }
  return groups.map((group) => Group.from(group));
}

function* backwards(list: Value[], length: number): Generator<Value> {
  for (let at = length - 1; at >= 0 && at < list.length; at--) yield list[at] as Value;
}

function reverse(value: Value): Value {
  const text = unmarked(value);
  if (typeof text === "string") return markedLike(value, reversed(text));
  if (value instanceof Lazy || value instanceof Unordered) return listOf(value).reverse();
  const list = Array.isArray(value) ? value : listOf(value);
  return new Lazy(backwards(list, list.length));
}

const orMissing = (item: Value | undefined): Value => (item === undefined ? new Undefined("the list is empty") : item);

function last(value: Value): Value {
  if (value instanceof Lazy || value instanceof Unordered) return misfit("the last item of", value);
  if (value instanceof Map && isWrapped(value)) unsupported("the last key of grains, pillar or an option");
  return Array.isArray(value) || value instanceof Markup ? itemOf(value, -1n) : orMissing(listOf(value).at(-1));
}

function* batches(value: Value, size: number, filler: Value): Generator<Value> {
  let batch: Value[] = [];
  for (const item of counted(value)) {
    if (batch.length === size) {
      yield batch;
      batch = [];
    }
    batch.push(item);
  }
  if (batch.length === 0) return;
  if (filler !== null) spendOnItems(Math.max(0, size));
  while (filler !== null && batch.length < size) batch.push(filler);
  yield batch;
}

function* columns(value: Value, count: number, filler: Value): Generator<Value> {
  if (count === 0) fail("division by zero");
  const items = listOf(value);
  const [size, longer] = [Math.floor(items.length / count), items.length % count];
  for (let column = 0; column < count; column++) {
    const from = column * size + Math.min(column, longer);
    const part = items.slice(from, from + size + Number(column < longer));
    yield filler !== null && column >= longer ? [...part, filler] : part;
  }
}

function* pairsOf(value: Value): Generator<Value> {
  if (!(value instanceof Undefined)) yield* iterate(new View(asDict(value), "items"));
}

const length: Filters[string] = [{}, (value) => BigInt(sizeOf(value))];
const withDefault: Filters[string] = [
  { default_value: "", boolean: false },
  (value, fallback, ifFalse) =>
    value instanceof Undefined || (isTruthy(ifFalse) && !isTruthy(value)) ? fallback : value,
];

// biome-ignore format: a table
export const SEQUENCE_FILTERS: Filters = {
  default: withDefault,
  d: withDefault,
  length,
  count: length,
  list: [{}, listOf],
  first: [{}, (value) => orMissing(iterate(value)[Symbol.iterator]().next().value)],
  last: [{}, last],
  reverse: [{}, reverse],
  items: [{}, (value) => new Lazy(pairsOf(value))],
  attr: [{ name: NEEDED }, (value, name) => attributeOnly(value, asText(name))],
  join: [{ d: "", attribute: null }, (value, separator, attribute) =>
    joined(listOf(value).map(getterOf(attribute)).map(textOf), textOf(separator))],
  sort: [{ reverse: false, case_sensitive: false, attribute: null }, sort],
  dictsort: [{ case_sensitive: false, by: "key", reverse: false }, dictsort],
  groupby: [{ attribute: NEEDED, default: null, case_sensitive: false }, groupby],
  batch: [{ linecount: NEEDED, fill_with: null }, (value, size, filler) =>
    new Lazy(batches(value, asCount(size), filler))],
  slice: [{ slices: NEEDED, fill_with: null }, (value, count, filler) =>
    new Lazy(columns(value, asCount(count), filler))],
};
