/** Shell-style patterns with Python's rules: `*` and `?` match any character, slashes too, and `[!...]` negates. */
import { type CodeRange, codeOf, inRanges } from "./code-ranges.ts";

const STAR = Symbol("*");
type Token = typeof STAR | ((code: number) => boolean);

/** Is told of the work as it is done, and may end it by throwing. */
type Spend = (steps: number) => void;

export const hasWildcards = (pattern: string): boolean => /[*?[]/.test(pattern);

function characterClass(body: string[]): Token {
  // Python drops backward ranges before it looks for the "!".
  const kept: string[][] = [];
  const members = body[0] === "!" ? body.slice(1) : body;
  for (let at = 0; at < members.length; at++) {
    const low = members[at] as string;
    const high = members[at + 1] === "-" ? members[at + 2] : undefined;
    if (high !== undefined) at += 2;
    if (high === undefined) kept.push([low]);
    else if (codeOf(low) <= codeOf(high)) kept.push([low, high]);
  }
  const uncovered = body[0] !== "!" && kept[0]?.[0] === "!";
  const [, stranded] = (uncovered && kept.shift()) || [];
  if (stranded) kept.push(["-"], [stranded]);

  const negated = body[0] === "!" || uncovered;
  const has = inRanges(kept.map(([low = "", high = low]): CodeRange => [codeOf(low), codeOf(high)]));
  return (code) => has(code) !== negated;
}

function tokenize(pattern: string): Token[] {
  const characters = [...pattern];
  const lastClose = characters.lastIndexOf("]");
  const tokens: Token[] = [];
  for (let at = 0; at < characters.length; at++) {
    const literal = characters[at] as string;
    // The first member of a class may itself be "]".
    const earliestClose = at + (characters[at + 1] === "!" ? 3 : 2);
    if (literal === "[" && earliestClose <= lastClose) {
      const close = characters.indexOf("]", earliestClose);
      tokens.push(characterClass(characters.slice(at + 1, close)));
      at = close;
    } else if (literal === "*") {
      if (tokens.at(-1) !== STAR) tokens.push(STAR);
    } else {
      const wanted = codeOf(literal);
      tokens.push(literal === "?" ? () => true : (code) => code === wanted);
    }
  }
  return tokens;
}

const widthOf = (code: number): number => (code > 0xffff ? 2 : 1);

/** Backtracks to the latest star only, so no pattern takes exponential time as a regular expression can. */
function matchTokens(tokens: Token[], text: string, spend: Spend | undefined): boolean {
  let next = 0;
  let star = -1;
  let starAt = 0;
  for (let at = 0; at < text.length; ) {
    spend?.(1);
    const token = tokens[next];
    const code = text.codePointAt(at) as number;
    if (token === STAR) {
      star = next++;
      starAt = at;
      if (next === tokens.length) return true;
    } else if (token?.(code)) {
      next++;
      at += widthOf(code);
    } else if (star >= 0) {
      next = star + 1;
      starAt += widthOf(text.codePointAt(starAt) as number);
      at = starAt;
    } else {
      return false;
    }
  }
  return next + (tokens[next] === STAR ? 1 : 0) === tokens.length;
}

export function compileGlob(pattern: string, spend?: Spend): (text: string) => boolean {
  const wildAt = pattern.search(/[*?[]/);
  if (wildAt < 0) return (text) => text === pattern;
  const prefix = pattern.slice(0, wildAt);
  if (pattern === `${prefix}*`) return (text) => text.startsWith(prefix);
  const tokens = tokenize(pattern);
  return (text) => text.startsWith(prefix) && matchTokens(tokens, text, spend);
}

export function compileGlobs(patterns: readonly string[]): (text: string) => boolean {
  const names = new Set(patterns.filter((pattern) => !hasWildcards(pattern)));
  const globs = patterns.filter(hasWildcards).map((pattern) => compileGlob(pattern));
  return (text) => names.has(text) || globs.some((matches) => matches(text));
}
