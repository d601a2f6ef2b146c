/** The parts of a Python pattern that stand for one character or one place. */
import { type CodeRange, codeOf, inRanges } from "../../../wire/code-ranges.ts";
import { Unjudgeable } from "../errors.ts";
import type { Cursor } from "./cursor.ts";
import type { CharacterTest, PlaceTest } from "./tree.ts";

export const NEWLINE = 10;
const ASCII_END = 128;

/** What Python counts as white space. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: the separators are white space to Python
export const SPACE = /[\t-\r\x1c-\x20\x85\p{Z}]/u;

function category(pattern: RegExp): CharacterTest {
  const has: CharacterTest = (code) => pattern.test(String.fromCodePoint(code));
  const ascii = Array.from({ length: ASCII_END }, (_, code) => has(code));
  return (code) => ascii[code] ?? has(code);
}

const isWord = category(/[\p{L}\p{N}_]/u);

const CATEGORIES = new Map(
  Object.entries({ d: category(/\p{Nd}/u), s: category(SPACE), w: isWord }).flatMap(
    ([letter, has]): [string, CharacterTest][] => [
      [letter, has],
      [letter.toUpperCase(), (code) => !has(code)],
    ],
  ),
);

const CONTROLS = new Map(Object.entries({ a: 7, b: 8, t: 9, n: 10, v: 11, f: 12, r: 13 }));
const HEX_DIGITS = new Map(Object.entries({ x: /[\da-f]{2}/iy, u: /[\da-f]{4}/iy, U: /[\da-f]{8}/iy }));

const isBoundary: PlaceTest = (text, at) => isWord(text[at - 1] ?? 0) !== isWord(text[at] ?? 0);

export const PLACES = {
  start: (_text, at) => at === 0,
  end: (text, at) => at === text.length,
  lineStart: (text, at) => at === 0 || text[at - 1] === NEWLINE,
  lineEnd: (text, at) => at === text.length || text[at] === NEWLINE,
  lastLineEnd: (text, at) => at === text.length || (at === text.length - 1 && text[at] === NEWLINE),
  boundary: isBoundary,
  inside(text, at) {
    // Python 3.14 changed its mind about this.
    if (text.length === 0) throw new Unjudgeable();
    return !isBoundary(text, at);
  },
} satisfies Record<string, PlaceTest>;

/** One character, or a kind of them. */
export type Member = number | CharacterTest;

/** Reads what follows a backslash. */
export function readEscape(cursor: Cursor): Member {
  const start = cursor.at - 1;
  const octal = cursor.take(/[0-7]{1,3}/y)?.[0];
  if (octal) return Number(`0o${octal}`) <= 0xff ? Number(`0o${octal}`) : cursor.fail("an octal above 377", start);
  const letter = cursor.character();
  if (letter === "") cursor.fail("a backslash with nothing after it", start);
  if (letter === "N" && cursor.sees("{")) throw new Unjudgeable();
  const digits = HEX_DIGITS.get(letter);
  if (digits) {
    const code = Number(`0x${cursor.take(digits)?.[0]}`);
    return code <= 0x10ffff ? code : cursor.fail(`wrong digits after "\\${letter}"`, start);
  }
  const known = CATEGORIES.get(letter) ?? CONTROLS.get(letter);
  return known ?? (/[a-z\d]/i.test(letter) ? cursor.fail(`the unknown escape "\\${letter}"`, start) : codeOf(letter));
}

/** Reads what follows a `[`. */
export function readSet(cursor: Cursor, ignoreCase: boolean): CharacterTest {
  const start = cursor.at - 1;
  const negated = cursor.skip("^");
  const ranges: CodeRange[] = [];
  const kinds = new Set<CharacterTest>();
  const readMember = (): Member => {
    if (cursor.ended) cursor.fail('a "[" that is never closed', start);
    return cursor.skip("\\") ? readEscape(cursor) : codeOf(cursor.character());
  };
  do {
    const memberAt = cursor.at;
    const low = readMember();
    if (!cursor.sees("-]") && cursor.skip("-")) {
      const high = readMember();
      if (typeof low !== "number" || typeof high !== "number" || high < low) cursor.fail("a bad range", memberAt);
      ranges.push([low, high]);
    } else if (typeof low === "number") {
      ranges.push([low, low]);
    } else {
      kinds.add(low);
    }
  } while (!cursor.skip("]"));

  const listed = ignoreCase ? inEitherCase(ranges) : inRanges(ranges);
  const others = [...kinds];
  return (code) => (listed(code) || others.some((has) => has(code))) !== negated;
}

export function testFor(member: Member, ignoreCase: boolean): CharacterTest {
  if (typeof member !== "number") return member;
  return ignoreCase ? inEitherCase([[member, member]]) : (code) => code === member;
}

/** Beyond ASCII, Python has rules of its own for case. */
function inEitherCase(ranges: CodeRange[]): CharacterTest {
  if (ranges.some(([, high]) => high >= ASCII_END)) throw new Unjudgeable();
  const has = inRanges(ranges);
  return (code) => {
    if (code >= ASCII_END) throw new Unjudgeable();
    const lower = code | 0x20;
    return has(code) || (lower >= 0x61 && lower <= 0x7a && has(code ^ 0x20));
  };
}
