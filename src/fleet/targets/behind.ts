/** Rewrites the term `B@GLOB`, everything behind a relay, for those who do not know it. */
import type { RelayTerm } from "./compound.ts";
import { TargetError } from "./errors.ts";
import { compileRelayPattern } from "./relay-pattern.ts";
import { hasSpace, joinWords } from "./words.ts";

/** Minions that get a job in Salt's terms from this master: its own, or those known behind a stock relay. */
export interface KnownBehind {
  /** The relays on the way to them, the highest first. */
  path: readonly string[];
  ids: Iterable<string>;
}

/** A target as a stock minion understands it. */
export interface SaltTarget {
  tgt: unknown;
  tgt_type: string;
}

const NOBODY = ["(", "not", "*", ")"];
/** Over all of a target's terms. */
const NAMED_MAX = 200_000;

/**
 * One broadcast reaches all of `known`, and others behind a stock relay of whom nothing is known. Those must run a job
 * only if they match wherever they are, so each term becomes a list of ids that errs against them.
 */
export function withoutRelayTerms(
  words: string[],
  terms: RelayTerm[],
  path: readonly string[],
  known: () => KnownBehind[],
): SaltTarget {
  let named = 0;
  let groups: { path: readonly string[]; ids: string[] }[] | undefined;
  const rewritten = words.map((word) => [word]);
  for (const { index, pattern, negated } of terms) {
    const matches = compileRelayPattern(pattern);
    if (matches(path)) {
      rewritten[index] = ["*"];
      continue;
    }
    groups ??= known().map((group) => ({ path: group.path, ids: [...group.ids] }));
    const { behind = [], elsewhere = [] } = Object.groupBy(groups, (group) =>
      matches(group.path) ? "behind" : "elsewhere",
    );
    const inside = behind.flatMap(({ ids }) => ids);
    const outside = negated && behind.length > 0 ? elsewhere.flatMap(({ ids }) => ids) : undefined;
    named += inside.length + (outside?.length ?? 0);
    if (named > NAMED_MAX)
      throw new TargetError(`for stock relays the target would have to name over ${NAMED_MAX} ids`);
    rewritten[index] = outside ? ["(", "not", ...naming(outside), "or", ...naming(inside), ")"] : naming(inside);
  }
  return simplest(rewritten.flat());
}

/** The first Brine minions know only globs and lists. */
function simplest(words: string[]): SaltTarget {
  const only = words.length === 1 ? words[0] : undefined;
  if (only === "*") return { tgt: only, tgt_type: "glob" };
  return only ? { tgt: only.slice("L@".length), tgt_type: "list" } : { tgt: joinWords(words), tgt_type: "compound" };
}

/** A list cannot hold an id with a comma, nor a word one with a space, so those go in a regular expression. */
function naming(ids: string[]): string[] {
  const { plain, odd } = Object.groupBy(ids, (id) => (hasSpace(id) || id.includes(",") ? "odd" : "plain"));
  const listed = plain ? [`L@${plain.join(",")}`] : NOBODY;
  return odd ? ["(", ...listed, "or", `E@(?:${odd.map(spelledOut).join("|")})\\Z`, ")"] : listed;
}

const spelledOut = (id: string): string =>
  id.replace(/\W/gu, (character) => `\\U${character.codePointAt(0)?.toString(16).padStart(8, "0")}`);
