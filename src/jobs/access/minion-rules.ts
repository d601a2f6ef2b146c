/** `mine_get`, `peer` and `peer_run`, whose patterns hold only the start of an id or a function, as in Salt. */
import type { MinionRules } from "../../config/site/mine.ts";
import { messageOf } from "../../observe/message.ts";
import { Patterns } from "./patterns.ts";
import type { Principal } from "./principal.ts";
import { quoted } from "./refused.ts";

/** In place of a module of `external_auth`, so that no user can pass for the minion of the same name. */
const VOUCHED_BY = "minion key";

export const minionCaller = (id: string, rules?: unknown[]): Principal => ({ name: id, eauth: VOUCHED_BY, rules });

/** Undefined for a caller that is no minion. */
export const minionOf = ({ name, eauth }: Principal): string | undefined => (eauth === VOUCHED_BY ? name : undefined);

export function rulesForMinion(all: MinionRules | undefined, id: string): unknown[] {
  const patterns = new Patterns();
  return all?.flatMap(([ids, rules]) => (patterns.regex(ids)(id) ? rules : [])) ?? [];
}

/** Those of the functions that the rules let this minion use. */
export function permittedTo(all: MinionRules | undefined, id: string, functions: string[]): string[] {
  const patterns = new Patterns();
  const permits = rulesForMinion(all, id).flatMap((rule) => (typeof rule === "string" ? [patterns.regex(rule)] : []));
  return functions.filter((fun) => permits.some((permit) => permit(fun)));
}

/** Throws for a pattern that would fail every request. */
export function checkMinionRules(setting: string, all: MinionRules = []): void {
  for (const source of all.flat(2)) {
    try {
      if (typeof source === "string") new Patterns().regex(source);
    } catch (error) {
      throw new Error(`${setting}: ${quoted(String(source))} is not a regular expression: ${messageOf(error)}`);
    }
  }
}
