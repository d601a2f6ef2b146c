/** Text as Python sees it: by code point, and with its own idea of white space. */

/** For use within the brackets of a pattern. */
export const SPACES = "\t\n\v\f\r\x1c-\x20\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000";
export const SPACE = new RegExp(`[${SPACES}]`);

const SURROGATE = /[\ud800-\udfff]/;

/** Something with one item for each character. */
export const charactersOf = (text: string): string | string[] => (SURROGATE.test(text) ? [...text] : text);

export function between(characters: string | string[], from: number, to?: number): string {
  const part = characters.slice(from, to);
  return typeof part === "string" ? part : part.join("");
}

function testFor(set: string | undefined): (character: string) => boolean {
  const members = set === undefined ? undefined : new Set(set);
  return (character) => members?.has(character) ?? SPACE.test(character);
}

/** Without a `set`, these strip white space. */
export function stripStart(text: string, set?: string): string {
  const characters = set === undefined ? text : charactersOf(text);
  const isStripped = testFor(set);
  let from = 0;
  while (from < characters.length && isStripped(characters[from] as string)) from++;
  return between(characters, from);
}

export function stripEnd(text: string, set?: string): string {
  const characters = set === undefined ? text : charactersOf(text);
  const isStripped = testFor(set);
  let to = characters.length;
  while (to > 0 && isStripped(characters[to - 1] as string)) to--;
  return between(characters, 0, to);
}

export const strip = (text: string, set?: string): string => stripEnd(stripStart(text, set), set);
