/**
 * Reads a compound target. A minion puts a truth value in place of each term and has Python evaluate the result, so
 * `not` binds tightest and `or` loosest. It also takes `a not b` for `a and not b`.
 */
import { hasWildcards } from "../../wire/glob.ts";
import { FalseTerm, quoted, TargetError, Unjudgeable } from "./errors.ts";
import { all, always, any, not, oneOf, type Test } from "./logic.ts";
import type { Terms } from "./terms.ts";
import { OPERATORS, prefixOf, WORDS_MAX } from "./words.ts";

/** Python's limit. */
const DEPTH_MAX = 200;

// biome-ignore format: a table
const TYPES = new Map(Object.entries({
  G: "grain", P: "grain_pcre", I: "pillar", J: "pillar_pcre", L: "list", S: "ipcidr", E: "pcre", B: "relay",
}));
/** A nodegroup in the minion's own config, a range, and the resources of 3008. */
const UNJUDGED = "NRTM";

/** A `B@` word, and whether an odd number of `not`s govern it. */
export interface RelayTerm {
  index: number;
  pattern: string;
  negated: boolean;
}

export function readCompound(words: string[], terms: Terms): { test: Test; relayTerms: RelayTerm[] } {
  const reader = new Reader(words, terms);
  try {
    return { test: reader.whole(), relayTerms: reader.relayTerms };
  } catch (error) {
    if (error instanceof Unjudgeable) return { test: terms.unjudged(), relayTerms: [] };
    throw error;
  }
}

class Reader {
  readonly relayTerms: RelayTerm[] = [];
  private at = 0;
  private depth = 0;
  private negated = false;

  constructor(
    private readonly words: string[],
    private readonly terms: Terms,
  ) {}

  whole(): Test {
    if (this.words.length === 0) throw new TargetError("the compound target is empty");
    if (this.words.length > WORDS_MAX) {
      this.terms.tolerate(`the compound target has more than ${WORDS_MAX} words`);
      throw new Unjudgeable();
    }
    const test = this.alternatives();
    if (this.at < this.words.length) this.fail(this.at, "it closes nothing");
    return test;
  }

  private alternatives(): Test {
    const tests: Test[] = [];
    // Plain ids are looked up at once, so that a long chain of them costs no more than a list.
    const ids = new Set<string>();
    do {
      const [word = "", next = ")"] = this.words.slice(this.at, this.at + 2);
      const test = this.conjunction();
      const isId = !OPERATORS.has(word) && !word.includes("@") && !hasWildcards(word);
      if (isId && (next === "or" || next === ")")) ids.add(word);
      else tests.push(test);
    } while (this.skip("or"));
    return any(ids.size > 0 ? [oneOf(ids), ...tests] : tests, this.terms.effort);
  }

  private conjunction(): Test {
    const tests = [this.negation()];
    while (this.skip("and") || this.words[this.at] === "not") tests.push(this.negation());
    const next = this.words[this.at];
    if (next === undefined || next === "or" || next === ")") return all(tests, this.terms.effort);

    const problem = 'it needs "and" or "or" before it';
    if (next !== "(" || this.terms.strict) this.fail(this.at, problem);
    // Python takes this for a call, which fails only on the minions that get as far as it.
    throw new Unjudgeable();
  }

  private negation(): Test {
    if (!this.skip("not")) return this.operand();
    this.negated = !this.negated;
    const test = not(this.operand());
    this.negated = !this.negated;
    return test;
  }

  private operand(): Test {
    const index = this.at++;
    const word = this.words[index];
    if (word === undefined) this.fail(index - 1, "a target must follow it");
    if (!OPERATORS.has(word)) return this.term(word, index);
    if (word !== "(") this.fail(index, "a target must come before it");
    if (++this.depth > DEPTH_MAX) this.fail(index, `parentheses nest more than ${DEPTH_MAX} deep`);
    const test = this.words[this.at] === ")" && !this.terms.strict ? always(false) : this.alternatives();
    if (!this.skip(")")) this.fail(index, "it is never closed");
    this.depth--;
    return test;
  }

  private term(word: string, index: number): Test {
    const { terms } = this;
    const { letter = "", delimiter, pattern = word } = prefixOf(word) ?? {};
    if (letter && UNJUDGED.includes(letter)) return terms.unjudged();
    if (letter === "B") this.relayTerms.push({ index, pattern, negated: this.negated });
    const type = TYPES.get(letter);
    try {
      if (type) return terms.build(type, pattern, delimiter);
      if (letter) terms.tolerate(`"${letter}@" is none of ${[...TYPES.keys(), "N"].join("@, ")}@`);
      if (/^[A-Z]@$/.test(word)) terms.tolerate("a pattern must follow it, with no space");
      if (word.startsWith("(") || (word.endsWith(")") && !word.includes("("))) {
        terms.tolerate("a parenthesis needs a space on each side");
      }
      return terms.build("glob", word);
    } catch (error) {
      if (error instanceof FalseTerm && !terms.strict) return always(false);
      if (error instanceof TargetError) this.fail(index, error.message);
      throw error;
    }
  }

  private skip(word: string): boolean {
    const seen = this.words[this.at] === word;
    if (seen) this.at++;
    return seen;
  }

  private fail(index: number, problem: string): never {
    const word = quoted(this.words[index] ?? "");
    throw new TargetError(`the compound target is malformed at word ${index + 1}, ${word}: ${problem}`);
  }
}
