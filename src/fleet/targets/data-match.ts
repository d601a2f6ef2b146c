/**
 * Salt's `subdict_match`, behind every target on grains or pillar. Any delimiter in an expression may be the one
 * between the keys and the pattern, so each is tried. Case counts in keys, and not in the pattern.
 */
import { compileGlob } from "../../wire/glob.ts";
import { follow } from "./data-path.ts";
import type { Effort } from "./effort.ts";
import { TargetError, Unjudgeable } from "./errors.ts";
import { type Dict, textOfValue, type Value } from "./python-values.ts";
import { compileRegex } from "./regex/regex.ts";

export const DELIMITER = ":";
const ANY_KEY = "*";
const STEPS_PER_TRY = 10;

export type Style = "glob" | "regex" | "exact";
type TextTest = (text: string) => boolean;

export class DataMatch {
  private readonly tests = new Map<string, TextTest | TargetError>();

  constructor(
    private readonly style: Style,
    private readonly effort: Effort,
  ) {}

  /** Throws `Unjudgeable`. */
  matches(data: Dict, expression: string, delimiter: string): boolean {
    this.effort.spend(STEPS_PER_TRY + expression.length);
    const parts = expression.split(delimiter);
    for (let keyCount = parts.length - 1; keyCount > 0; keyCount--) {
      this.effort.spend(STEPS_PER_TRY + expression.length);
      const keys = parts.slice(0, keyCount);
      const anywhere = keys.join(delimiter) === ANY_KEY;
      const found = anywhere ? data : follow(data, keys, this.effort);
      if (found === undefined || (found instanceof Map && found.size === 0)) continue;
      if (this.holds(found, anywhere ? expression : parts.slice(keyCount).join(delimiter))) return true;
    }
    return false;
  }

  /** What is wrong with the longest pattern, if the expression cannot be split so as to give a sound one. */
  mistakeIn(expression: string, delimiter: string): TargetError | undefined {
    const parts = expression.split(delimiter);
    const tests = parts.slice(1).map((_, index) => this.testFor(parts.slice(index + 1).join(delimiter)));
    return tests.every((test) => test instanceof TargetError) ? tests[0] : undefined;
  }

  private holds(found: Value, pattern: string): boolean {
    if (found instanceof Map) return this.inDict(found, pattern);
    if (!Array.isArray(found)) return this.fits(found, pattern);
    return found.some((item) => (item instanceof Map && this.inDict(item, pattern)) || this.fits(item, pattern));
  }

  /** From here on Salt forgets a delimiter that was chosen. */
  private inDict(dict: Dict, whole: string): boolean {
    const anywhere = whole.startsWith(ANY_KEY + DELIMITER);
    const pattern = anywhere ? whole.slice(2) : whole;
    if (pattern === ANY_KEY || dict.has(pattern)) return true;
    if (dict.keys().some((key) => this.fits(key, pattern)) || this.matches(dict, pattern, DELIMITER)) return true;
    if (!anywhere) return false;
    return dict.values().some((value) => {
      if (value instanceof Map) return this.inDict(value, pattern);
      return Array.isArray(value) ? value.some((item) => this.fits(item, pattern)) : this.fits(value, pattern);
    });
  }

  private fits(value: Value, pattern: string): boolean {
    const text = textOfValue(value, this.effort);
    this.effort.spend(STEPS_PER_TRY + (text.length + pattern.length) / 4);
    const test = this.testFor(pattern);
    return !(test instanceof TargetError) && test(text.toLowerCase());
  }

  private testFor(pattern: string): TextTest | TargetError {
    const test = this.tests.get(pattern) ?? this.compile(pattern.toLowerCase());
    this.tests.set(pattern, test);
    return test;
  }

  private compile(pattern: string): TextTest | TargetError {
    if (this.style === "exact") return (text) => text === pattern;
    if (this.style === "glob") return compileGlob(pattern, this.effort.spend);
    try {
      return compileRegex(pattern, this.effort);
    } catch (error) {
      if (error instanceof TargetError) return error;
      if (!(error instanceof Unjudgeable)) throw error;
      return () => {
        throw error;
      };
    }
  }
}
