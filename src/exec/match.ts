/** How a minion judges a target, for its jobs and for Salt's `match` functions. */
import { ASKABLE_TYPES } from "../fleet/targets/match-call.ts";
import { TargetError, targetOf } from "../fleet/targets/target.ts";
import { Fields } from "../wire/fields.ts";
import { pack, spliceMap } from "../wire/msgpack.ts";
import { asText, type MinionFunction, outcome } from "./call.ts";

export interface Minion {
  id: string;
  grains: Record<string, unknown>;
}

const NO_PILLAR = pack({});
const TYPES_ON_ID = ["glob", "list", "pcre", "compound"];

/** Throws a `TargetError` where there is no telling, since a job must not run on a guess. */
export function isTargeted(job: Fields, { id, grains }: Minion): boolean {
  const target = targetOf(job);
  let verdict = target.judge(id, []);
  if (verdict === undefined) {
    const fields = new Map(target.needs).get("grains");
    const needed = Object.entries(grains).filter(([name]) => fields?.includes(name) ?? true);
    const packed = spliceMap(needed.map(([name, value]) => [name, pack(value)]));
    verdict = target.judge(id, [], { grains: packed, pillar: NO_PILLAR });
  }
  if (verdict === undefined) throw new TargetError("this minion cannot tell whether it matches the target");
  return verdict;
}

export const matchFunctions = ASKABLE_TYPES.map((type): [string, MinionFunction] => [
  `match.${type}`,
  {
    required: ["tgt"],
    optional: TYPES_ON_ID.includes(type) ? ["minion_id"] : type === "ipcidr" ? [] : ["delimiter"],
    run({ tgt, delimiter = ":", minion_id }, { id, grains }) {
      // Unlike a job of its type, `match.pillar_pcre` takes a delimiter. With no pillar it can match nothing.
      const tgt_type = type === "pillar_pcre" ? "pillar" : type;
      const job = new Fields(pack({ tgt, tgt_type, delimiter }), "a target");
      return outcome(isTargeted(job, { id: minion_id ? asText(minion_id, "minion_id") : id, grains }));
    },
  },
]);
