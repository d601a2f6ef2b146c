/** What a master's own config adds to every job that it publishes, whether that began here or above. */
import type { AccessRules } from "../../config/access.ts";
import { expandNodegroups, TargetError } from "../../fleet/targets/target.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { rulesOf } from "../job.ts";
import { functionsOf } from "./function-calls.ts";
import { isMapping } from "./grammar.ts";
import { Patterns } from "./patterns.ts";
import { quoted } from "./refused.ts";
import { compoundOf, NOTHING_ALLOWED } from "./rules.ts";

type Nodegroups = Record<string, unknown>;

/** The user or function that `publisher_acl_blacklist` names, if it names one. */
export function blacklisted(job: Fields, { users, modules }: AccessRules["blacklist"]): string | undefined {
  if (users.length + modules.length === 0 || !job.has("fun")) return undefined;
  const patterns = new Patterns();
  const user = job.text("user") ?? "";
  if (users.some((pattern) => patterns.blacklists(pattern, user))) return `the user ${quoted(user)}`;
  const fun = functionsOf(job).find((name) => modules.some((pattern) => patterns.blacklists(pattern, name)));
  return fun === undefined ? undefined : quoted(fun);
}

/** A job on the blacklist goes on with rules that allow nothing, so that its caller hears whom it did not reach. */
export function underLocalRules(job: Fields, settings: { access: AccessRules; nodegroups: Nodegroups }): Fields {
  const limited = (auth_list: Buffer): Fields => new Fields(job.rewrite([], { auth_list }), "a job");
  if (blacklisted(job, settings.access.blacklist)) return limited(NOTHING_ALLOWED);
  const rules = rulesOf(job);
  return Array.isArray(rules) ? limited(pack(withoutNodegroups(rules, settings.nodegroups))) : job;
}

/** Throws a `TargetError`. */
export function expandTarget(target: string, nodegroups: Nodegroups): string {
  const expanded = expandNodegroups(compoundOf(target), nodegroups).text("tgt");
  if (expanded === undefined) throw new TargetError("a nodegroup in a rule cannot have a word with a space in it");
  return expanded;
}

export function withoutNodegroups(rules: unknown[], nodegroups: Nodegroups): unknown[] {
  function expand(target: string): string {
    try {
      return target.includes("N@") ? expandTarget(target, nodegroups) : target;
    } catch (error) {
      // It matches nobody here, but may be a nodegroup of a relay below.
      if (error instanceof TargetError) return target;
      throw error;
    }
  }
  return rules.map((rule) =>
    isMapping(rule) ? Object.fromEntries(Object.entries(rule).map(([key, value]) => [expand(key), value])) : rule,
  );
}
