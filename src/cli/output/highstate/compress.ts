/** `state_compress_ids`: the names of one id that ended alike are shown as one state. */

import { isTruthy, str } from "../../../python/repr.ts";
import { byCodePoint } from "../../../python/spelling.ts";
import type { Value } from "../../../python/value.ts";
import { rounded } from "./numbers.ts";
import { SEPARATOR, State } from "./state.ts";

export const COMPRESSED_CHANGES = "compressed changes";

const NAMING = ["__sls__", "__id__", "result"];
const MERGED = ["name", "start_time", "duration"];

const labelOf = (state: State): string => NAMING.map((field) => str(state.need(field))).join("_");

function merge(group: State[]): State {
  const [first] = group as [State];
  if (group.length === 1) return first;
  const fields = new Map(first.fields);
  fields.set(
    "__run_num__",
    group.map(({ runNumber }) => runNumber).reduce((low, next) => Math.min(low, next)),
  );
  fields.set("start_time", group.map((state) => str(state.need("start_time"))).sort(byCodePoint)[0] ?? null);
  fields.set(
    "duration",
    group.map(({ durationMs }) => durationMs).reduce((sum, next) => rounded(sum + next, 3)),
  );

  const changed = group.filter((state) => isTruthy(state.need("changes")));
  if (changed.some((state) => state !== first)) {
    const byName = new Map(changed.map((state): [Value, Value] => [state.need("name"), state.need("changes")]));
    fields.set("changes", new Map([[COMPRESSED_CHANGES, byName]]));
  }
  const id = `${str(first.need("__id__"))} (${group.length})`;
  const parts = first.parts.toSpliced(1, 2, id, `state_compressed_${labelOf(first)}`);
  return new State(parts.join(SEPARATOR), fields, group.length);
}

/** A run in which some state lacks what it takes stays as it is. */
export function compress(states: State[]): State[] {
  const has = (fields: string[]) => (state: State) => fields.every((field) => state.fields.has(field));
  if (!states.every(has(NAMING))) return states;
  const groups = [...Map.groupBy(states, (state) => [state.parts[0], state.parts[3], labelOf(state)].join()).values()];
  return groups.every((group) => group.length === 1 || group.every(has(MERGED))) ? groups.map(merge) : states;
}
