/** The methods of lists, tuples and dicts. */
import { type Dict, tuple, type Value } from "../../../python/value.ts";
import { type Declared, type Method, NEEDED, tableOf } from "../builtins.ts";
import { fail } from "../failures.ts";
import { checkSize, spend, spendOnText } from "../limits.ts";
import { bind, changeable, type Keywords, NO_KEYWORDS } from "../objects.ts";
import { View } from "../values/collections.ts";
import { isMatch, sorted } from "../values/compare.ts";
import { heldKey, lookUp, store } from "../values/keys.ts";
import { asCount } from "../values/kinds.ts";
import { counted, listOf } from "../values/sequences.ts";

/** A method that changes its list, may have to move every item, and gives None. */
function changing(change: (list: Value[], ...args: Value[]) => unknown): (list: Value[], ...args: Value[]) => null {
  return (list, ...args) => {
    spendOnText(list.length);
    change(changeable(list), ...args);
    checkSize(list.length);
    return null;
  };
}

export function extend(list: Value[], items: Value): null {
  for (const item of Array.isArray(items) ? listOf(items) : counted(items)) checkSize(changeable(list).push(item));
  return null;
}

function indexIn(list: Value[], wanted: Value): number {
  spend(list.length);
  const index = list.findIndex((item) => isMatch(item, wanted));
  return index < 0 ? fail("the item is not in the list") : index;
}

const SEARCHES: Record<string, Declared<Value[], Method<Value[]>>> = {
  index: [{ value: NEEDED }, (list, wanted) => BigInt(indexIn(list, wanted))],
  count: [{ value: NEEDED }, (list, wanted) => BigInt(listOf(list).filter((item) => isMatch(item, wanted)).length)],
};

export const TUPLE_METHODS = tableOf(SEARCHES, []);

export const LIST_METHODS = tableOf<Value[]>(
  {
    ...SEARCHES,
    append: [{ item: NEEDED }, (list, item) => extend(list, [item])],
    extend: [{ items: NEEDED }, extend],
    insert: [{ index: NEEDED, item: NEEDED }, changing((list, index, item) => list.splice(asCount(index), 0, item))],
    remove: [{ item: NEEDED }, changing((list, item) => list.splice(indexIn(list, item), 1))],
    reverse: [{}, changing((list) => list.reverse())],
    clear: [{}, changing((list) => list.splice(0))],
    copy: [{}, listOf],
    pop: [
      { index: -1n },
      (list, index) => {
        if (list.at(asCount(index)) === undefined) fail("there is no such item to pop");
        if (index !== -1n) spendOnText(list.length);
        return changeable(list).splice(asCount(index), 1)[0] as Value;
      },
    ],
    sort(list, args, keywords) {
      if (args.length > 0) fail("sort takes only named arguments");
      const [reverse = false] = bind("sort", { reverse: false }, args, keywords);
      const ordered = sorted(list, (item) => item, asCount(reverse) !== 0);
      changeable(list).length = 0;
      return extend(list, ordered);
    },
  },
  ["sort"],
);

/** What `dict(...)` and `update(...)` do with their arguments. */
export function fill(dict: Dict, args: Value[], keywords: Keywords = NO_KEYWORDS): Dict {
  if (args.length > 1) fail("a dict is filled from one argument at most");
  for (const source of args) {
    for (const pair of source instanceof Map ? source : counted(source).map(listOf)) {
      if (pair.length !== 2) fail("a dict is filled from pairs");
      store(dict, pair[0] as Value, pair[1] as Value);
    }
  }
  for (const [key, value] of keywords) store(dict, key, value);
  return dict;
}

function valueOr(dict: Dict, key: Value, fallback: Value): Value {
  const value = lookUp(dict, key);
  return value === undefined ? fallback : value;
}

export const DICT_METHODS = tableOf<Dict>(
  {
    get: [{ key: NEEDED, default: null }, valueOr],
    keys: [{}, (dict) => new View(dict, "keys")],
    values: [{}, (dict) => new View(dict, "values")],
    items: [{}, (dict) => new View(dict, "items")],
    update(dict, args, keywords) {
      fill(dict, args, keywords);
      return null;
    },
    setdefault: [
      { key: NEEDED, default: null },
      (dict, key, fallback) => {
        if (lookUp(dict, key) === undefined) store(dict, key, fallback);
        return valueOr(dict, key, fallback);
      },
    ],
    pop(dict, [key, fallback, ...others]) {
      if (key === undefined || others.length > 0) return fail("pop takes a key, and perhaps a default");
      const value = lookUp(dict, key);
      if (value === undefined) return fallback === undefined ? fail("there is no such key to pop") : fallback;
      changeable(dict).delete(heldKey(dict, key));
      return value;
    },
    popitem: [
      {},
      (dict) => {
        spend(dict.size);
        const last = [...dict].at(-1) ?? fail("there is nothing to pop");
        changeable(dict).delete(last[0]);
        return tuple(last);
      },
    ],
    clear: [{}, (dict) => changeable(dict).clear() ?? null],
    copy: [{}, (dict) => fill(new (dict.constructor as new () => Dict)(), [dict])],
  },
  ["update"],
);
