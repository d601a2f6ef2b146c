/** Refuses a job whole if it would reach a minion outside its rules. The master that owns each minion checks again. */
import type { Matcher } from "../../fleet/targets/matcher.ts";
import type { Subtree } from "../../fleet/tree/subtree.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { rulesOf } from "../job.ts";
import type { Surveyor } from "../surveyor.ts";
import { parseRules } from "./grammar.ts";
import { quoted, Refused } from "./refused.ts";
import { passing, type Reach, reachOf } from "./rules.ts";

const NAMED_MAX = 5;

export interface AdmissionParts {
  surveyor: Surveyor;
  subtree: Subtree;
  matcher: Matcher;
  /** Undefined for a master that has none above it. */
  relayId: string | undefined;
}

/** The job has its `user` and `auth_list`. */
export async function admitted(parts: AdmissionParts, job: Fields): Promise<Fields> {
  const user = quoted(job.text("user") ?? "");
  const reach = reachOf(job, rulesOf(job));
  const nowhere = reach.find(({ targets }) => targets.length === 0);
  if (nowhere) {
    const how = isNamed(job, nowhere.fun) ? " with these arguments" : "";
    throw new Refused(`no rule lets ${user} run ${quoted(nowhere.fun)}${how}`);
  }

  const { denied, absent } = await parts.surveyor.survey(job);
  const outside = [...new Set([...denied, ...(await deniedOutOfReach(parts, job, absent))])];
  if (outside.length === 0) return withJoinedRule(job, reach);
  const more = outside.length > NAMED_MAX ? ` and ${outside.length - NAMED_MAX} more` : "";
  const minions = outside.slice(0, NAMED_MAX).map(quoted).join(", ");
  throw new Refused(`no rule lets ${user} run ${reach.map(({ fun }) => quoted(fun)).join(", ")} on ${minions}${more}`);
}

function isNamed(job: Fields, fun: string): boolean {
  const rules = parseRules(rulesOf(job)).filter(({ onMaster }) => onMaster === undefined);
  return rules.some(({ permits }) => permits.some((permit) => permit.fun(fun)));
}

/** A relay that is away cannot judge its minions, but their ids may be enough to tell that it would refuse them. */
async function deniedOutOfReach({ subtree, matcher, relayId }: AdmissionParts, job: Fields, absent: string[]) {
  const mayMatch: Matcher["byId"] = async (...args) => {
    const matches = await matcher.byId(...args);
    return { ...matches, likely: matches.untold };
  };
  const denied: string[][] = [];
  for (const relay of [...subtree.branches().values()].flat()) {
    if (relay.current || !relay.reports) continue;
    const ids = new Set(absent.filter((id) => relay.has(id)));
    const path = relayId === undefined ? relay.path : [relayId, ...relay.path];
    const passed = await passing(job, { path, has: (id) => ids.has(id), ids: () => ids }, mayMatch);
    denied.push([...ids.difference(new Set(passed))]);
  }
  return denied.flat();
}

/** The master of a stock syndic wants one rule to cover all the minions that it matches, and drops the job otherwise. */
function withJoinedRule(job: Fields, [first, second]: Reach[]): Fields {
  if (!first || second || first.everywhere || first.targets.length < 2) return job;
  const target = first.targets.map((each) => `( ${each} )`).join(" or ");
  const joined = { [target]: [`${first.fun.replaceAll(/[^\w\P{ASCII}]/gu, "\\$&")}$`] };
  return new Fields(job.rewrite([], { auth_list: pack([rulesOf(job), joined].flat()) }), "a job");
}
