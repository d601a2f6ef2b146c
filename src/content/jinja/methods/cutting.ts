/** Searching, splitting and replacing in text. */
import { lengthOf } from "../../../python/repr.ts";
import { tuple, type Value } from "../../../python/value.ts";
import { fail } from "../failures.ts";
import { spend, spendOnItems } from "../limits.ts";
import { between, charactersOf, SPACES } from "../values/characters.ts";
import { asCount, asText } from "../values/kinds.ts";
import { joined } from "../values/text.ts";

const WORD = new RegExp(`[^${SPACES}]+`, "g");

export function reversed(text: string): string {
  spend(text.length);
  return [...text].reverse().join("");
}

const separatorOf = (given: Value): string => asText(given) || fail("the separator is empty");

/** With a negative `most`, there is no limit to the cuts. */
export function split(text: string, separator: Value, most: number): string[] {
  const parts = separator === null ? words(text, most) : text.split(separatorOf(separator));
  spendOnItems(parts.length);
  if (separator === null || most < 0 || parts.length <= most) return parts;
  return [...parts.slice(0, most), parts.slice(most).join(asText(separator))];
}

function words(text: string, most: number): string[] {
  const found: string[] = [];
  for (const word of text.matchAll(WORD)) {
    if (found.length === most) return [...found, text.slice(word.index)];
    found.push(word[0]);
  }
  return found;
}

export function splitFromEnd(text: string, separator: Value, most: number): string[] {
  return split(reversed(text), separator === null ? null : reversed(asText(separator)), most)
    .map(reversed)
    .reverse();
}

export function partition(text: string, separator: Value, fromEnd: boolean): Value {
  const mark = separatorOf(separator);
  const at = fromEnd ? text.lastIndexOf(mark) : text.indexOf(mark);
  if (at < 0) return tuple(fromEnd ? ["", "", text] : [text, "", ""]);
  return tuple([text.slice(0, at), separator, text.slice(at + mark.length)]);
}

export function replaced(text: string, old: string, replacement: string, most: number): string {
  if (old !== "") return joined(split(text, old, most), replacement);
  spend(text.length);
  const pieces = ["", ...text, ""];
  const cut = most < 0 ? pieces.length : most + 1;
  return joined(pieces.slice(0, cut), replacement) + pieces.slice(cut).join("");
}

/** The part of the text that a search looks at, and where it starts. There is none if it would end before that. */
export function stretch(text: string, start: Value, end: Value): { part: string; offset: number } | undefined {
  if (start === null && end === null) return { part: text, offset: 0 };
  const characters = charactersOf(text);
  const place = (index: number): number => (index < 0 ? Math.max(0, index + characters.length) : index);
  const offset = start === null ? 0 : place(asCount(start));
  const to = Math.min(characters.length, end === null ? Infinity : place(asCount(end)));
  return offset > to ? undefined : { part: between(characters, offset, to), offset };
}

export function find(text: string, wanted: Value, start: Value, end: Value, fromEnd: boolean): bigint {
  const [needle, within] = [asText(wanted), stretch(text, start, end)];
  const at = (fromEnd ? within?.part.lastIndexOf(needle) : within?.part.indexOf(needle)) ?? -1;
  return within && at >= 0 ? BigInt(within.offset + lengthOf(within.part.slice(0, at))) : -1n;
}
