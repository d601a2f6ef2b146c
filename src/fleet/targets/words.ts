/** The words of a compound target. */
import { TargetError } from "./errors.ts";
import { SPACE } from "./regex/characters.ts";

export const WORDS_MAX = 10_000;
export const OPERATORS: ReadonlySet<string> = new Set(["and", "or", "not", "(", ")"]);

const WORD = new RegExp(`[^${SPACE.source.slice(1)}+`, "gu");
/** Only the kinds that read grains or pillar may name a delimiter. */
const PREFIXED = /^(?:([GPIJ])([^\n])?|([A-Z]))@([^\n]+)\n?$/u;

export const hasSpace = (text: string): boolean => SPACE.test(text);

/** It stops soon after `WORDS_MAX`. */
export const splitWords = (text: string): string[] =>
  text
    .matchAll(WORD)
    .take(WORDS_MAX + 1)
    .map(([word]) => word)
    .toArray();

/** A target is text, or a list whose words may hold spaces. */
export function wordsOf(tgt: unknown): string[] {
  if (typeof tgt === "string" || tgt instanceof Buffer) return splitWords(String(tgt));
  if (!Array.isArray(tgt)) throw new TargetError("a compound target must be text or a list of words");
  return tgt.slice(0, WORDS_MAX + 1).map((word, index) => {
    if (typeof word === "string" || word instanceof Buffer) return String(word);
    throw new TargetError(`word ${index + 1} of the compound target is not text`);
  });
}

/** Text where that will do, since a stock syndic passes a list on as text. */
export const joinWords = (words: string[]): string | string[] =>
  words.some((word) => word === "" || hasSpace(word)) ? words : words.join(" ");

export function prefixOf(word: string): { letter: string; delimiter: string | undefined; pattern: string } | undefined {
  const [, onData, delimiter, letter = onData, pattern] = PREFIXED.exec(word) ?? [];
  return letter && pattern ? { letter, delimiter, pattern } : undefined;
}
