/** The `grains` and `pillar` modules. */

import { dictGet } from "../../../python/equality.ts";
import { isTruthy } from "../../../python/repr.ts";
import { byCodePoint } from "../../../python/spelling.ts";
import type { Dict, Value } from "../../../python/value.ts";
import { compileGlob, hasWildcards } from "../../../wire/glob.ts";
import { fail, unsupported } from "../../jinja/failures.ts";
import { spend, weigh } from "../../jinja/limits.ts";
import { bind } from "../../jinja/objects.ts";
import { sinceRelease } from "../../jinja/releases.ts";
import { textOf } from "../../jinja/values/text.ts";
import { asDict, asText, orElse } from "../arguments.ts";
import { deepCopy, isList, joinLists, update } from "../merge.ts";
import { traverse } from "../traverse.ts";
import { type Caller, grainsOf, type Module, pillarOf, type SaltFunction, taking, walking } from "./function.ts";

const NOT_GIVEN: Value = [];

function fits(text: string, pattern: string): boolean {
  if (!hasWildcards(pattern)) return text === pattern;
  const isMatch = compileGlob(pattern, spend)(text);
  // Earlier releases also take the key for itself.
  if (!isMatch && text === pattern) sinceRelease(3008, "filter_by on a value with brackets");
  return isMatch;
}

function firstFitting(table: Dict, found: Value): Value {
  for (const text of (isList(found) ? found : [found]).map(textOf)) {
    spend(table.size);
    const row = table.entries().find(([pattern]) => fits(text, textOf(pattern)));
    if (row && row[1] !== null) return row[1];
  }
  return null;
}

export function rowOf(table: Dict, key: Value): Value | undefined {
  return key instanceof Object ? unsupported("a key that is not text or a number") : dictGet(table, key);
}

function filterBy(data: Dict, path: Value, given: Record<"lookup_dict" | "merge" | "default" | "base", Value>): Value {
  const table = asDict(given.lookup_dict, "a lookup table");
  let chosen = firstFitting(table, orElse(traverse(data, path), [])) ?? rowOf(table, given.default) ?? null;
  const base = isTruthy(given.base) ? rowOf(table, given.base) : undefined;
  if (base !== undefined && chosen === null) chosen = base;
  else if (base instanceof Map) chosen = update(deepCopy(base), chosen);
  if (!isTruthy(given.merge)) return chosen;
  const changes = asDict(given.merge, "a merge argument");
  return chosen === null ? changes : update(chosen, deepCopy(changes));
}

const items =
  (dataOf: (caller: Caller) => Dict, noneIsUnset: boolean): SaltFunction =>
  (caller, paths, keywords, name) => {
    const given = bind(name, { default: "", delimiter: ":" }, [], keywords);
    if (noneIsUnset && given.includes(null)) sinceRelease(3007, `${name} with an argument that is None`);
    const [fallback = "", delimiter = ":"] = given.map((value) => (noneIsUnset ? (value ?? undefined) : value));
    const find = (path: Value): Value => orElse(traverse(dataOf(caller), asText(path, "a key"), delimiter), fallback);
    return new Map(paths.map((path) => [path, find(path)]));
  };

export const grains: Module = {
  get: taking({ key: undefined, default: "", delimiter: ":" }, (given, caller) =>
    orElse(traverse(grainsOf(caller), given.key, given.delimiter), given.default),
  ),
  item: items(grainsOf, false),
  items: taking({}, (_, caller) => new Map(grainsOf(caller))),
  ls: taking({}, (_, caller) =>
    [...grainsOf(caller).keys()].map((key) => asText(key, "a grain's name")).sort(byCodePoint),
  ),
  has_value: taking({ key: undefined }, ({ key }, caller) => traverse(grainsOf(caller), key) !== undefined),
  equals: walking(
    taking(
      { key: undefined, value: undefined },
      ({ key, value }, caller) => textOf(value) === textOf(orElse(traverse(grainsOf(caller), key), "")),
    ),
  ),
  filter_by: walking(
    taking(
      { lookup_dict: undefined, grain: "os_family", merge: null, default: "default", base: null },
      (given, caller) => filterBy(grainsOf(caller), given.grain, given),
    ),
  ),
};

/** Undefined if the two are not of one kind, and then nothing is merged. */
function mergedOver(fallback: Value, found: Value | undefined, mergeLists: boolean): Value | undefined {
  weigh(fallback);
  if (fallback instanceof Map) {
    const changes = orElse(found, new Map());
    return changes instanceof Map ? update(deepCopy(fallback), changes, mergeLists) : undefined;
  }
  const more = orElse(found, []);
  return isList(fallback) && isList(more) ? joinLists(fallback, more) : undefined;
}

export const pillar: Module = {
  get: taking(
    { key: undefined, default: NOT_GIVEN, merge: false, merge_nested_lists: null, delimiter: ":" },
    (given, caller) => {
      const found = traverse(pillarOf(caller), given.key, given.delimiter);
      if (given.default === NOT_GIVEN) {
        return found === undefined && caller.settings.pillar_raise_on_missing
          ? fail("a pillar key is missing")
          : orElse(found, "");
      }
      const mergeLists = isTruthy(given.merge_nested_lists ?? caller.settings.pillar_merge_lists);
      const merged = isTruthy(given.merge) ? mergedOver(given.default, found, mergeLists) : undefined;
      return merged ?? orElse(found, given.default);
    },
  ),
  item: items(pillarOf, true),
  raw: taking({ key: null }, ({ key }, caller) =>
    isTruthy(key) ? orElse(rowOf(pillarOf(caller), key), new Map()) : new Map(pillarOf(caller)),
  ),
  keys: taking({ key: undefined, delimiter: ":" }, ({ key, delimiter }, caller) => {
    const found = traverse(pillarOf(caller), key, delimiter);
    return found instanceof Map ? [...found.keys()] : fail("a pillar key is missing, or holds no dict");
  }),
  filter_by: walking(
    taking(
      { lookup_dict: undefined, pillar: undefined, merge: null, default: "default", base: null },
      (given, caller) => filterBy(pillarOf(caller), given.pillar, given),
    ),
  ),
};
