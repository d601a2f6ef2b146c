/**
 * Nodegroups as a top file sees them. Unlike a job's target, a group that names no other gets no parentheses there, so
 * its `or` binds as if it had been written in place.
 */
import { OPERATORS, splitWords, WORDS_MAX } from "../../fleet/targets/words.ts";
import { unsupported } from "../jinja/failures.ts";

type Nodegroups = Record<string, unknown>;

const namesGroup = (word: string): boolean => word.length > 2 && word.startsWith("N@");

/** A group that does not exist leaves nothing behind. */
export const withNodegroups = (words: string[], groups: Nodegroups): string[] =>
  words.flatMap((word) => (namesGroup(word) ? expand([word.slice(2)], groups) : word));

/** The last in a `chain` of groups that name one another. */
function expand(chain: string[], groups: Nodegroups): string[] {
  const name = chain.at(-1) as string;
  if (!Object.hasOwn(groups, name)) return [];
  const written = groups[name];
  const items: unknown = typeof written === "string" ? splitWords(written) : written;
  const isWord = (item: unknown): boolean => typeof item === "string";
  if (!Array.isArray(items) || items.length === 0 || !items.every(isWord) || chain.indexOf(name) < chain.length - 1) {
    unsupported(`the form of the nodegroup "${name}"`);
  }
  const words: string[] = items;
  if (!words.some((word) => OPERATORS.has(word) || word.includes("*") || /^[A-Z]@/.test(word))) {
    return [`${words.some((word) => /[([{\\?}\])]/.test(word)) ? "E" : "L"}@${words.join(",")}`];
  }
  if (chain.length === 1 && !words.some(namesGroup)) return words;
  const inner = words.flatMap((word) => (namesGroup(word) ? expand([...chain, word.slice(2)], groups) : word));
  if (inner.length > WORDS_MAX) unsupported(`a nodegroup of over ${WORDS_MAX} words`);
  return inner.length > 0 ? ["(", ...inner, ")"] : [];
}
