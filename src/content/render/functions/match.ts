/** The `match` module. The task that renders supplies the matchers. */
import { isTruthy } from "../../../python/repr.ts";
import type { Value } from "../../../python/value.ts";
import { unsupported } from "../../jinja/failures.ts";
import { asDict, asText, orElse } from "../arguments.ts";
import { deepCopy, update } from "../merge.ts";
import { type Caller, type Module, taking, walking } from "./function.ts";
import { rowOf } from "./lookups.ts";

const BY_ID = ["compound", "glob", "list", "pcre"];
const BY_DATA = ["grain", "grain_pcre", "ipcidr"];
const WORD_WITHOUT_ID = /^(and|or|not|[()]|[GIJPS].?@.*|)$/;

function readsId(type: string, target: Value): boolean {
  if (type !== "compound") return BY_ID.includes(type);
  return typeof target !== "string" || !target.split(" ").every((word) => WORD_WITHOUT_ID.test(word));
}

function matches({ scope }: Caller, type: string, target: Value, id: Value = null): boolean {
  if (!scope.matches) unsupported("matching outside a pillar");
  // 3008 then takes the master's id, and earlier releases take the minion's.
  if (!isTruthy(id) && readsId(type, target)) unsupported(`match.${type} on an id, without the argument minion_id,`);
  return scope.matches(type, target, isTruthy(id) ? asText(id, "a minion's id") : undefined);
}

export const match: Module = {
  ...Object.fromEntries([
    ...BY_ID.map((type) => [
      type,
      taking({ tgt: undefined, minion_id: null }, ({ tgt, minion_id }, caller) =>
        matches(caller, type, tgt, minion_id),
      ),
    ]),
    ...BY_DATA.map((type) => [type, taking({ tgt: undefined }, ({ tgt }, caller) => matches(caller, type, tgt))]),
  ]),
  filter_by: walking(
    taking(
      { lookup: undefined, tgt_type: "compound", minion_id: null, merge: null, merge_lists: false, default: "default" },
      (given, caller) => {
        const table = asDict(given.lookup, "a lookup table");
        const id = isTruthy(given.minion_id) ? given.minion_id : null;
        const type = asText(given.tgt_type, "a type of target");
        const isKnown = BY_ID.includes(type) ? type !== "list" : BY_DATA.includes(type) && id === null;
        if (!isKnown) unsupported(`match.filter_by with the type '${type}'`);
        const row = table.entries().find(([target]) => matches(caller, type, target, id));
        if (!row) return orElse(rowOf(table, given.default), null);
        if (!isTruthy(given.merge)) return row[1];
        const changes = asDict(given.merge, "a merge argument");
        return row[1] === null ? changes : update(row[1], deepCopy(changes), isTruthy(given.merge_lists));
      },
    ),
  ),
};
