/** Salt's filters for lists. Its `unique`, `min` and `max` replace Jinja's, and take no arguments. */

import { isTruthy } from "../../../python/repr.ts";
import { type Dict, Opaque, Tuple, tuple, type Value } from "../../../python/value.ts";
import { type Builtin, type Filters, NEEDED } from "../builtins.ts";
import { fail, unsupported } from "../failures.ts";
import { checkSize, deeper, spend, weigh } from "../limits.ts";
import { bind, type Keywords } from "../objects.ts";
import { classed } from "../releases.ts";
import { ARITHMETIC } from "../values/arithmetic.ts";
import { Unordered, View } from "../values/collections.ts";
import { contains, isTextOrInteger, order, sorted } from "../values/compare.ts";
import { asCount, asSequence, asText, isList, misfit } from "../values/kinds.ts";
import { counted, iterate, Lazy, listOf } from "../values/sequences.ts";
import { paidFor } from "../values/text.ts";
import { Undefined } from "../values/undefined.ts";
import { isIterable, isText } from "./tests.ts";

/** Salt makes sets of what Python can hash, which includes a tuple and a generator, and lists of the rest. */
function makesSets(value: Value): boolean {
  if (value instanceof Undefined) value.fail();
  if (value instanceof View) return value.part === "values";
  return !(isList(value) || value instanceof Map || value instanceof Unordered);
}

function distinct(items: Value[]): Value[] {
  if (items.every(isTextOrInteger)) return [...new Set(items)];
  const kept: Value[] = [];
  for (const item of items) if (!contains(kept, item)) kept.push(item);
  return kept;
}

const only = (from: Value, other: Value, isIn: boolean): Value[] =>
  listOf(from).filter((item) => contains(other, item) === isIn);
const both = (left: Value, right: Value): Value[] => distinct(listOf(ARITHMETIC["+"](left, right)));

function combining(combine: (left: Value, right: Value) => Value[]): Filters[string] {
  return [
    { lst2: NEEDED },
    (left, right) => {
      if (!makesSets(left) || !makesSets(right)) return distinct(combine(left, right));
      const sets = [listOf(left), listOf(right)] as const;
      // Of 1 and True, which one is kept depends on the sizes of the sets.
      const areSimple = sets.every((items) => items.every(isTextOrInteger));
      return areSimple ? new Unordered(combine(...sets)) : unsupported("a set of these values");
    },
  ];
}

function extreme(sign: number): Filters[string] {
  return [
    {},
    (value) => {
      const items = value instanceof Unordered ? value.members : listOf(value);
      if (items.length === 0) fail("an empty list has no least or greatest item");
      return items.reduce((best, item) => (sign * order(item, best) > 0 ? item : best));
    },
  ];
}

function flatten(root: Value, levels: Value, preserveNulls: Value): Value[] {
  const flat: Value[] = [];
  const seen = new Set<Value>();
  function add(items: Value, left: number): void {
    // Salt takes a list that it has seen for a cycle, and Python may make one object of equal tuples.
    if (seen.has(items)) fail("flatten meets the same list twice");
    if (items instanceof Tuple && seen.values().some((other) => other instanceof Tuple && contains([other], items))) {
      unsupported("flatten on equal tuples");
    }
    seen.add(items);
    for (const item of counted(items)) {
      if (item instanceof Opaque) misfit("flatten on", item);
      if (!isTruthy(preserveNulls) && (item === null || item === "None" || item === "null")) continue;
      if (item instanceof Object && left >= 1) deeper(() => add(item, left - 1));
      else checkSize(flat.push(item));
    }
  }
  add(root, levels === null ? Infinity : asCount(levels));
  return flat;
}

function compareLists(old: Value, now: Value): Dict {
  const changes = Object.entries({ new: only(asSequence(now), old, false), old: only(asSequence(old), now, false) });
  return new Map(changes.filter(([, items]) => items.length > 0));
}

/** Without a filler, it ends with the shortest. */
function* zipped(sources: Iterator<Value>[], filler?: Value): Generator<Value> {
  for (;;) {
    const row: (Value | undefined)[] = [];
    spend(sources.length);
    for (const source of sources) {
      row.push(source.next().value);
      if (row.at(-1) === undefined && filler === undefined) return;
    }
    if (row.every((item) => item === undefined)) return;
    yield tuple(row.map((item) => (item === undefined ? (filler as Value) : item)));
  }
}

function* product([first, ...others]: Value[][], chosen: Value[] = []): Generator<Value> {
  spend(1 + chosen.length);
  if (!first) yield tuple(chosen);
  else for (const item of first) yield* product(others, [...chosen, item]);
}

/** Salt's wrappers of itertools give up on a value that has anything undefined in it. */
function iterating(make: (sources: Value[], keywords: Keywords) => Iterator<Value>): Builtin<Value> {
  return (value, args, keywords) => {
    weigh(value, (part) => part instanceof Undefined && part.fail());
    return new Lazy(make([value, ...args], keywords));
  };
}

const iterators = (sources: Value[]): Iterator<Value>[] => sources.map((source) => iterate(source)[Symbol.iterator]());
const hasTrue = (items: Value, count: number): boolean =>
  listOf(asSequence(items)).filter(isTruthy).length === Math.max(0, count);

// biome-ignore format: a table
export const SET_FILTERS: Filters = {
  unique: [{}, (value) => (makesSets(value) ? new Unordered(counted(value)) : distinct(listOf(value)))],
  union: combining(both),
  intersect: combining((left, right) => only(left, right, true)),
  difference: combining((left, right) => only(left, right, false)),
  symmetric_difference: combining((left, right) => only(both(left, right), only(left, right, true), false)),
  min: extreme(-1),
  max: extreme(1),
  flatten: [{ levels: null, preserve_nulls: false }, flatten],
  compare_lists: [{ new: NEEDED }, compareLists],
  sorted_ignorecase: [{}, (value) => sorted(listOf(value), (item) => paidFor(classed(asText(item)).toLowerCase()))],
  substring_in_list: [{ list_to_search: NEEDED }, (part, items) => counted(items).some((item) => contains(item, part))],
  exactly_n_true: [{ amount: 1n }, (items, count) => hasTrue(items, asCount(count))],
  exactly_one_true: [{}, (items) => hasTrue(items, 1)],
  is_list: [{}, isList],
  is_iter: [{}, (value) => !isText(value) && isIterable(value)],
  sequence: [{}, (value) => (Array.isArray(value) || value instanceof Map || value instanceof Unordered ? value : [value])],
  zip: iterating((sources, { size }) => (size > 0 ? unsupported("zip with strict") : zipped(iterators(sources)))),
  zip_longest: iterating((sources, keywords) =>
    zipped(iterators(sources), bind("zip_longest", { fillvalue: null }, [], keywords)[0])),
  product: iterating((sources, { size }) =>
    size > 0 ? unsupported("product with repeat") : product(sources.map(listOf))),
};
