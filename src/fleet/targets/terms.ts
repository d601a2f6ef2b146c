/** Builds the test for each kind of target, alone or as a word of a compound one, and notes what the tests need. */
import { compileGlob, hasWildcards } from "../../wire/glob.ts";
import type { DataKind } from "../minion-data.ts";
import { DataMatch, DELIMITER, type Style } from "./data-match.ts";
import { isPlainKey } from "./data-path.ts";
import { Effort } from "./effort.ts";
import { FalseTerm, quoted, TargetError, Unjudgeable } from "./errors.ts";
import { ipRangeOf } from "./ip-range.ts";
import { always, oneOf, type Test, type Verdict } from "./logic.ts";
import type { Dict } from "./python-values.ts";
import { compileRegex } from "./regex/regex.ts";
import { compileRelayPattern } from "./relay-pattern.ts";

/** Patterns are compiled without a pause. Lists of ids do not count. */
const CHARACTERS_MAX = 32_768;
const STEPS_PER_THROW = 500;
/** Stands for every field. */
export const EVERY = Symbol("every field");

const DATA_TYPES = new Map<string, [DataKind, Style]>([
  ["grain", ["grains", "glob"]],
  ["grain_pcre", ["grains", "regex"]],
  ["pillar", ["pillar", "glob"]],
  ["pillar_pcre", ["pillar", "regex"]],
  ["pillar_exact", ["pillar", "exact"]],
]);

export const isPatternType = (type: string): boolean =>
  DATA_TYPES.has(type) || ["glob", "list", "pcre", "ipcidr"].includes(type);

export class Terms {
  readonly effort = new Effort();
  /** The top-level fields that the tests read. */
  readonly needs = new Map<DataKind, Set<string | typeof EVERY>>();
  /** Whether some minions may fail on a term, and so on the whole target. */
  doubtful = false;
  private characters = 0;

  /** A `strict` reading also refuses the mistakes that stock minions pass over. */
  constructor(readonly strict: boolean) {}

  tolerate(problem: string): void {
    if (this.strict) throw new TargetError(problem);
  }

  unjudged(): Test {
    this.doubtful = true;
    return always(undefined);
  }

  build(type: string, pattern: string, delimiter = DELIMITER): Test {
    if (type === "list") return oneOf(new Set(pattern.split(",")));
    if (type === "glob" && !hasWildcards(pattern)) return oneOf(new Set([pattern]));
    try {
      const data = DATA_TYPES.get(type);
      if (data) return this.onData(...data, pattern, delimiter);
      this.count(pattern.length);
      if (type === "ipcidr") return this.onAddresses(pattern);
      if (type === "relay") return this.onPath(pattern);
      const matches = type === "glob" ? compileGlob(pattern, this.effort.spend) : compileRegex(pattern, this.effort);
      return { judge: ({ id }) => this.verdict(matches, id) };
    } catch (error) {
      if (error instanceof Unjudgeable) return this.unjudged();
      throw error;
    }
  }

  private count(characters: number): void {
    this.characters += characters;
    if (this.characters <= CHARACTERS_MAX) return;
    this.tolerate(`its patterns come to more than ${CHARACTERS_MAX} characters`);
    throw new Unjudgeable();
  }

  private onPath(pattern: string): Test {
    const matches = compileRelayPattern(pattern, this.effort.spend);
    return { judge: ({ path }) => matches(path) };
  }

  private onAddresses(pattern: string): Test {
    const { grain, holds } = ipRangeOf(pattern, this.effort);
    return this.reading("grains", grain, (grains) => grains.has(grain) && holds(grains.get(grain) ?? null));
  }

  private onData(kind: DataKind, style: Style, expression: string, delimiter: string): Test {
    const [key = "", ...others] = expression.split(delimiter, CHARACTERS_MAX);
    if (others.length === 0) throw new FalseTerm(`it needs a ${quoted(delimiter)} between the key and the value`);
    // What follows each delimiter is a pattern of its own.
    const colons = delimiter === DELIMITER ? 0 : expression.split(DELIMITER, CHARACTERS_MAX).length - 1;
    this.count(expression.length * (others.length + colons));
    const match = new DataMatch(style, this.effort);
    // A pattern that is no regular expression can still name a key.
    const mistake = this.strict && match.mistakeIn(expression, delimiter);
    if (mistake) throw mistake;
    const field = expression.startsWith("*") || delimiter.includes("*") || !isPlainKey(key) ? EVERY : key;
    return this.reading(kind, field, (data) => match.matches(data, expression, delimiter));
  }

  private reading(kind: DataKind, field: string | typeof EVERY, matches: (data: Dict) => boolean): Test {
    this.needs.set(kind, (this.needs.get(kind) ?? new Set<string | typeof EVERY>()).add(field));
    return { judge: ({ [kind]: data }) => data && this.verdict(matches, data) };
  }

  private verdict<Input>(matches: (input: Input) => boolean, input: Input): Verdict {
    try {
      return matches(input);
    } catch (error) {
      if (!(error instanceof Unjudgeable)) throw error;
      this.effort.spend(STEPS_PER_THROW);
      return undefined;
    }
  }
}
