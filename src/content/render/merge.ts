/** How Salt merges dicts. What it shares and what it changes in place show in a pillar, so they are the same here. */
import { dictGet, dictSet, isSame } from "../../python/equality.ts";
import { type Dict, OrderedDict, Tuple, tuple, type Value } from "../../python/value.ts";
import { fail, unsupported } from "../jinja/failures.ts";
import { spend } from "../jinja/limits.ts";
import { changeable, HostObject, isWrapped, wrap } from "../jinja/objects.ts";

export interface MergeOptions {
  /** One that Salt does not know means `recurse`. */
  strategy?: string;
  /** `smart` goes by it. */
  renderer?: string;
  mergeLists?: boolean;
}

/** What `aggregate` returns, and merges more deeply when it meets two of them again. */
class Aggregated extends OrderedDict {}

export const isList = (value: Value | undefined): value is Value[] => Array.isArray(value) && !(value instanceof Tuple);

const emptyLike = (dict: Dict): Dict => new (dict.constructor as new () => Dict)();

/** Python's `deepcopy`: what is one object in the original is one object in the copy. */
export function deepCopy<Original extends Value>(original: Original, newDict = emptyLike): Original {
  const copies = new Map<Value, Value>();
  function copy(value: Value): Value {
    if (typeof value !== "object") return value;
    const known = copies.get(value);
    if (known) return known;
    if (value instanceof Map) {
      const dict = newDict(value);
      copies.set(value, dict);
      for (const [key, item] of value) dict.set(key, copy(item));
      return dict;
    }
    if (!Array.isArray(value)) return value instanceof HostObject ? unsupported(`copying ${value.typeName}`) : value;
    if (value instanceof Tuple) return tuple(value.map(copy));
    const list: Value[] = [];
    copies.set(value, list);
    for (const item of value) list.push(copy(item));
    return list;
  }
  const whole = copy(original) as Original;
  return original instanceof Object && isWrapped(original) ? wrap(whole as Original & object) : whole;
}

/** A copy of `first`, and then the items of `second` that it lacks. */
export function joinLists(first: Value[], second: Value[]): Value[] {
  const texts = new Set(first.filter((item) => typeof item === "string"));
  const isNew = (item: Value): boolean => {
    if (typeof item === "string") return !texts.has(item);
    spend(first.length);
    return !first.some((had) => isSame(had, item));
  };
  return [...deepCopy(first), ...second.filter(isNew)];
}

function asDict(value: Value): Dict {
  return value instanceof Map ? value : fail("only dicts can be merged");
}

/** `dictupdate.update`: changes `dest`, which then shares the values of `changes`. */
export function update(dest: Value, changes: Value, mergeLists = false, recursive = true): Dict {
  const dict = changeable(asDict(dest));
  for (const [key, value] of asDict(changes)) {
    const old = recursive ? dictGet(dict, key) : undefined;
    if (old instanceof Map && value instanceof Map) update(old, value, mergeLists);
    else dictSet(dict, key, mergeLists && isList(old) && isList(value) ? joinLists(old, value) : value);
  }
  return dict;
}

function shallowCopy(dict: Dict, copy = emptyLike(dict)): Dict {
  for (const [key, value] of dict) copy.set(key, value);
  return copy;
}

/** Without the tags of the `yamlex` renderer, only the top level is combined. */
function aggregate(first: Value | undefined, second: Value): Value {
  if (!(second instanceof Map)) return isList(second) ? [...second] : second;
  if (!(first instanceof Map)) return shallowCopy(second);
  const merged = shallowCopy(first instanceof Aggregated && second instanceof Aggregated ? first : second);
  for (const [key, value] of second) {
    const old = dictGet(first, key);
    dictSet(merged, key, old === undefined ? value : aggregate(old, value));
  }
  return merged;
}

function paired(first: Dict, second: Dict): Dict {
  const pairs = first.entries().map(([key, value]): [Value, Value] => {
    const other = dictGet(second, key);
    return [key, other === undefined ? value : [value, other]];
  });
  return new Map(pairs);
}

export const aggregates = ({ strategy = "smart", renderer = "yaml" }: MergeOptions): boolean =>
  strategy === "aggregate" || (strategy === "smart" && /(^|\|)yamlex$|^yamlex_/.test(renderer));

/** `dictupdate.merge`. The result shares values with `second`. Only `overwrite` changes `first`. */
export function merge(first: Value, second: Value, options: MergeOptions = {}): Dict {
  const [earlier, later] = [asDict(first), asDict(second)];
  const { strategy = "smart", mergeLists = false } = options;
  if (aggregates(options)) {
    return aggregate(shallowCopy(earlier, new Aggregated()), shallowCopy(later, new Aggregated())) as Dict;
  }
  if (strategy === "list") return paired(earlier, later);
  if (strategy === "overwrite") {
    for (const [key, value] of later) if (dictGet(earlier, key) !== undefined) dictSet(changeable(earlier), key, value);
  }
  return update(deepCopy(earlier), later, mergeLists && ["smart", "recurse", "overwrite"].includes(strategy));
}
