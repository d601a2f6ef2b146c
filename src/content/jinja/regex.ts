/** Python's `re`, on the matcher that targets use: the runtime's own differs in many details, and cannot be stopped. */

import { TargetError, Unjudgeable } from "../../fleet/targets/errors.ts";
import { parseRegex } from "../../fleet/targets/regex/parse.ts";
import { Machine, type Rest, type Span } from "../../fleet/targets/regex/regex.ts";
import type { Node } from "../../fleet/targets/regex/tree.ts";
import { fail, unsupported } from "./failures.ts";
import { checkSize, spend } from "./limits.ts";
import { classed } from "./releases.ts";
import { SHORT_ESCAPES } from "./syntax/literals.ts";
import { between, charactersOf } from "./values/characters.ts";

const PATTERNS_KEPT = 256;
const KEPT_LENGTH_MAX = 1000;
/** What asks whether a character is a letter or a digit, or what its case is. */
const CLASSING = /\\[bdw]|\(\?[a-z]*i/i;
const REFERENCE = /\\(?:g<(\w+)>|([1-9]\d?)(?!\d)|(.?))/gs;

/** The whole match and then each group, with null for one that took no part. */
export type Groups = (string | null)[];

/** What a group holds after a lookaround, or after a repeat has been tried several ways, depends on Python's release. */
function hasUnsureGroup(node: Node, isUnsure: boolean): boolean {
  if ("parts" in node) return node.parts.some((part) => hasUnsureGroup(part, isUnsure));
  if (node.kind === "group") return (isUnsure && node.number !== undefined) || hasUnsureGroup(node.body, isUnsure);
  if (node.kind === "repeat" && node.max > 1) {
    return (
      hasUnsureGroup(node.body.kind === "group" ? node.body.body : node.body, true) ||
      hasUnsureGroup(node.body, isUnsure)
    );
  }
  return "body" in node && hasUnsureGroup(node.body, isUnsure || node.kind === "look");
}

class Pattern {
  private readonly machine = new Machine((steps) => spend(steps / 4));
  private readonly names: ReadonlyMap<string, number>;
  private readonly spans: Span[];
  private readonly isUnsure: boolean;
  private readonly classesText: boolean;
  private readonly matchesAt: Rest;
  private characters: string | string[] = "";
  private end = 0;
  /** A match may not be empty where the last one was. */
  private barredEnd = -1;

  constructor(source: string) {
    spend(source.length);
    const { tree, groups, names } = parseRegex(source);
    this.names = names;
    this.classesText = CLASSING.test(source);
    this.isUnsure = hasUnsureGroup(tree, false);
    this.spans = Array.from({ length: groups }, () => ({ from: 0, to: undefined }));
    for (const [index, span] of this.spans.entries()) this.machine.reported.set(index + 1, span);
    const finish: Rest = (at) => {
      this.end = at;
      return at !== this.barredEnd;
    };
    this.matchesAt = this.machine.compile(tree, finish, true);
  }

  test(text: string): boolean {
    return !this.starts(text, true).next().done;
  }

  first(text: string, atStart: boolean): Groups | undefined {
    const start = this.starts(text, atStart).next().value;
    if (start === undefined) return undefined;
    return Array.from({ length: this.spans.length + 1 }, (_, number) => this.group(number, start));
  }

  replace(text: string, template: string): string {
    const parts = this.partsOf(template);
    let [result, copied] = ["", 0];
    for (const start of this.starts(text, false)) {
      spend(parts.length);
      result += between(this.characters, copied, start);
      for (const part of parts) result += typeof part === "string" ? part : (this.group(part, start) ?? "");
      checkSize(result.length);
      copied = this.end;
    }
    return result + between(this.characters, copied);
  }

  /** A pattern outlives the render, and the text must not. */
  release(): void {
    this.machine.text = [];
    this.characters = "";
  }

  private *starts(text: string, onlyFirst: boolean): Generator<number, undefined> {
    this.machine.load(this.classesText ? classed(text) : text);
    this.characters = charactersOf(text);
    this.barredEnd = -1;
    for (let at = 0; at <= (onlyFirst ? 0 : this.characters.length); ) {
      if (!this.matchesAt(at)) {
        at++;
        continue;
      }
      yield at;
      this.machine.forget();
      this.barredEnd = this.end === at ? at : -1;
      at = this.end;
    }
  }

  private group(number: number, start: number): string | null {
    if (number > 0 && this.isUnsure) unsupported("reading a group within a lookaround or a repeated group");
    const { from, to } = this.spans[number - 1] ?? { from: start, to: this.end };
    return to === undefined ? null : between(this.characters, from, to);
  }

  /** Text, and the numbers of groups. */
  private partsOf(template: string): (string | number)[] {
    const parts: (string | number)[] = [];
    let copied = 0;
    for (const { 0: whole, 1: name, 2: digits, 3: letter, index } of template.matchAll(REFERENCE)) {
      const part = letter === undefined ? this.numberOf(name ?? digits ?? "") : SHORT_ESCAPES.get(letter);
      if (part === undefined && /^[a-z\d]?$/i.test(letter ?? "")) unsupported(`the escape ${whole} in a replacement`);
      parts.push(template.slice(copied, index), part ?? whole);
      copied = index + whole.length;
    }
    return [...parts, template.slice(copied)];
  }

  private numberOf(name: string): number {
    const number = /^\d+$/.test(name) ? Number(name) : this.names.get(name);
    return number !== undefined && number <= this.spans.length ? number : fail(`the pattern has no group ${name}`);
  }
}

const patterns = new Map<string, Pattern>();

export function withPattern<Result>(source: string, use: (pattern: Pattern) => Result): Result {
  if (patterns.size >= PATTERNS_KEPT) patterns.clear();
  let pattern = patterns.get(source);
  try {
    if (CLASSING.test(source)) classed(source);
    pattern ??= new Pattern(source);
    if (source.length <= KEPT_LENGTH_MAX) patterns.set(source, pattern);
    return use(pattern);
  } catch (error) {
    if (error instanceof TargetError) fail(error.message);
    // A group that repeats thousands of times fills the stack.
    if (error instanceof Unjudgeable || error instanceof RangeError)
      unsupported("this regular expression on this text");
    throw error;
  } finally {
    pattern?.release();
  }
}
