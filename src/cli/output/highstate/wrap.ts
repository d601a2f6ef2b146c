/** Fills lines as Python's `textwrap` does. */
import { lengthOf } from "../../../python/repr.ts";

const LETTER = String.raw`[\p{L}_]`;
const DASH = String.raw`[\p{L}\p{N}_!"'&.,?]`;
const WORD = String.raw`[\p{L}\p{N}_]`;

const BREAKS = new RegExp(
  [
    "(?<= )(?! )|(?<! )(?= )",
    `(?<=${LETTER}{2}-|${LETTER}-${LETTER}-)(?=${LETTER}-?${LETTER})`,
    `(?<=${DASH})(?=--+${WORD})|(?=${WORD})(?<=${DASH}--+)`,
  ].join("|"),
  "u",
);

const expandTabs = (line: string): string =>
  line.split("\t").reduce((before, next) => before + " ".repeat(8 - (lengthOf(before) % 8)) + next);

/** Where a word that no line can hold is cut: after a hyphen, if one is in reach. */
function cutIn(word: string[], room: number): number {
  const hyphen = word.slice(0, room).lastIndexOf("-");
  return word.slice(0, Math.max(0, hyphen)).some((character) => character !== "-") ? hyphen + 1 : room;
}

export function wrap(text: string, width: number): string[] {
  const flat = text
    .split(/[\n\r]/)
    .map(expandTabs)
    .join(" ")
    .replaceAll(/[\v\f]/g, " ");
  const waiting = flat
    .split(BREAKS)
    .map((chunk) => [...chunk])
    .reverse();
  const isBlank = (chunk: string[] | undefined): boolean => chunk?.every((character) => character === " ") ?? false;
  const lines: string[] = [];
  while (waiting.length > 0) {
    if (lines.length > 0 && isBlank(waiting.at(-1))) waiting.pop();
    const line: string[][] = [];
    let room = width;
    for (let next = waiting.at(-1); next && next.length <= room; next = waiting.at(-1)) {
      line.push(next);
      room -= next.length;
      waiting.pop();
    }
    const long = waiting.at(-1);
    if (long && long.length > width && room > 0) line.push(long.splice(0, cutIn(long, room)));
    if (isBlank(line.at(-1))) line.pop();
    if (line.length > 0) lines.push(line.flat().join(""));
  }
  return lines;
}
