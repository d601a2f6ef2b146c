/** The `slsutil` and `defaults` modules. */
import { isTruthy } from "../../../python/repr.ts";
import type { Dict, Value } from "../../../python/value.ts";
import { unsupported } from "../../jinja/failures.ts";
import { weigh } from "../../jinja/limits.ts";
import { changeable } from "../../jinja/objects.ts";
import { asDict, asText } from "../arguments.ts";
import { aggregates, deepCopy, type MergeOptions, merge, update } from "../merge.ts";
import { type Module, taking, walking } from "./function.ts";

const STRATEGY = { strategy: "smart", renderer: "yaml", merge_lists: false };

function optionsOf(given: Record<keyof typeof STRATEGY, Value>): MergeOptions {
  const options = {
    // Formulas pass None, which Salt treats as it does any strategy that it does not know.
    strategy: asText(given.strategy ?? "", "a strategy"),
    renderer: asText(given.renderer, "a renderer"),
    mergeLists: isTruthy(given.merge_lists),
  };
  // Its result is of a class that templates print and dump in ways of its own.
  return aggregates(options) ? unsupported("the strategy 'aggregate' in a template") : options;
}

export const slsutil: Module = {
  update: walking(
    taking({ dest: undefined, upd: undefined, recursive_update: true, merge_lists: false }, (given) =>
      update(given.dest, given.upd, isTruthy(given.merge_lists), isTruthy(given.recursive_update)),
    ),
  ),
  merge: walking(
    taking({ obj_a: undefined, obj_b: undefined, ...STRATEGY }, (given) =>
      merge(given.obj_a, given.obj_b, optionsOf(given)),
    ),
  ),
  merge_all: walking(
    taking({ lst: undefined, ...STRATEGY }, (given) => {
      const all = Array.isArray(given.lst) ? given.lst : unsupported("merging what is not a list");
      return all.reduce((merged: Dict, next) => merge(merged, next, optionsOf(given)), new Map());
    }),
  ),
  boolstr: taking({ value: undefined, true: "true", false: "false" }, (given) =>
    isTruthy(given.value) ? given.true : given.false,
  ),
};

type Manner = Record<"in_place" | "convert_none", Value>;

const noneAsEmpty = (value: Value, { convert_none }: Manner): Value =>
  value ?? (isTruthy(convert_none) ? new Map() : null);
const target = (dest: Value, given: Manner): Value =>
  isTruthy(given.in_place) ? dest : deepCopy(noneAsEmpty(dest, given));

export const defaults: Module = {
  merge: walking(
    taking({ dest: undefined, src: undefined, merge_lists: false, in_place: true, convert_none: true }, (given) =>
      update(target(given.dest, given), noneAsEmpty(given.src, given), isTruthy(given.merge_lists)),
    ),
  ),
  deepcopy: walking(taking({ source: undefined }, ({ source }) => deepCopy(source))),
  update: walking(
    taking({ dest: undefined, defaults: undefined, merge_lists: true, in_place: true, convert_none: true }, (given) => {
      const nodes = changeable(asDict(target(given.dest, given), "a set of nodes"));
      const common = noneAsEmpty(given.defaults, given);
      for (const [name, own] of nodes) {
        weigh(common);
        nodes.set(name, update(deepCopy(common), noneAsEmpty(own, given), isTruthy(given.merge_lists)));
      }
      return nodes;
    }),
  ),
};
