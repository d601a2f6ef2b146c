/** `mine_get`, `peer` and `peer_run`, whose patterns hold only the start of an id or a function, as in Salt. */
import type { MinionRules } from "../../config/site/mine.ts";
import { messageOf } from "../../observe/message.ts";
import { Patterns } from "./patterns.ts";
import { quoted } from "./refused.ts";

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
