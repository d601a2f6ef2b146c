/** What a list of rules allows. Each minion is judged alone, so the answer is the same wherever it signs in. */
import type { Candidates, Matcher } from "../../fleet/targets/matcher.ts";
import { TargetError, targetOf } from "../../fleet/targets/target.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { rulesOf } from "../job.ts";
import { allows, callsOf } from "./function-calls.ts";
import { parseRules } from "./grammar.ts";

/** Salt's client asks this while it waits, so every caller needs it. */
export const FIND_JOB = "saltutil.find_job";

/** An empty list would mean no limit. */
export const NOTHING_ALLOWED = pack([{ "*": [] }]);

/** Where one of a job's functions may run, with the arguments that it has. */
export interface Reach {
  fun: string;
  everywhere: boolean;
  targets: string[];
}

export const compoundOf = (tgt: string): Fields => new Fields(pack({ tgt, tgt_type: "compound" }), "a rule");

export function reachOf(job: Fields, written: unknown): Reach[] {
  const rules = parseRules(written).filter(({ onMaster }) => onMaster === undefined);
  return callsOf(job).map((call) => {
    const targets = rules.filter(({ permits }) => allows(permits, call)).map(({ target = "*" }) => target);
    return { fun: call.fun, everywhere: targets.includes("*"), targets: [...new Set(targets)] };
  });
}

/** Those of the candidates on which the job's `auth_list` lets it run. `match` is one of the matcher's two ways. */
export async function passing(job: Fields, candidates: Candidates, match: Matcher["byId"]): Promise<string[]> {
  let passed = [...candidates.ids()];
  if (job.raw("auth_list")?.equals(NOTHING_ALLOWED)) return [];
  if (passed.length === 0 || job.text("fun") === FIND_JOB) return passed;

  const matched = new Map<string, Set<string>>();
  for (const { everywhere, targets } of reachOf(job, rulesOf(job))) {
    if (everywhere) continue;
    let allowed = new Set<string>();
    for (const target of targets) {
      const ids = matched.get(target) ?? (await knownToMatch(target, candidates, match));
      matched.set(target, ids);
      allowed = allowed.union(ids);
    }
    passed = passed.filter((id) => allowed.has(id));
  }
  return passed;
}

async function knownToMatch(target: string, candidates: Candidates, match: Matcher["byId"]): Promise<Set<string>> {
  try {
    const { sure, likely } = await match(targetOf(compoundOf(target)), candidates);
    return new Set([...sure, ...likely]);
  } catch (error) {
    if (error instanceof TargetError) return new Set();
    throw error;
  }
}

/** `@jobs` names a module, so a pattern under it is for the name after the dot. */
export function allowsOnMaster(written: unknown, form: "runner" | "wheel", fun: string): boolean {
  const [module, name, ...rest] = fun.split(".");
  if (name === undefined || rest.length > 0) return false;
  return parseRules(written).some(({ onMaster, permits }) => {
    const permitted = (text: string): boolean => permits.some((permit) => permit.fun(text));
    return (
      (onMaster === module && permitted(name)) || ((onMaster === form || onMaster === `${form}s`) && permitted(fun))
    );
  });
}
