/** The text of a scalar, in each of YAML's styles. `indent` is the column of the list or mapping around it. */
import type { Cursor } from "./cursor.ts";

const PLAIN_LINE = /(?:[^ \t\n:]+|:(?=[^ \t\n])|[ \t]+(?=[^ \t\n#:]|:[^ \t\n]))*/y;
const PLAIN_LINE_IN_BRACKETS =
  /(?:[^ \t\n:,[\]{}]+|:(?=[^ \t\n,?[\]{}])|[ \t]+(?=[^ \t\n#:,[\]{}]|:[^ \t\n,?[\]{}]))*/y;
const SINGLE_QUOTED_RUN = /[^' \t\n]*/y;
const DOUBLE_QUOTED_RUN = /[^"\\ \t\n]*/y;
const BLANKS = /[ \t]*/y;
const NUMBERED_ESCAPE = /x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}/y;
const BLOCK_HEADER = /[|>](?:[-+][1-9]?|[1-9][-+]?)?/y;

// biome-ignore format: a table
const ESCAPES: Record<string, string> = {
  0: "\0", a: "\x07", b: "\b", t: "\t", "\t": "\t", n: "\n", v: "\v", f: "\f", r: "\r", e: "\x1b", " ": " ", '"': '"',
  "/": "/", "\\": "\\", N: "\x85", _: "\xa0", L: "\u2028", P: "\u2029",
};

/** Moves to the next text, and counts the line breaks before it. A tab must lie further right than `indent`. */
function passBreaks(cursor: Cursor, indent = -1): number {
  for (let breaks = 0; ; ) {
    const { next } = cursor;
    if (next === "\n") {
      cursor.passLineBreak();
      breaks++;
    } else if (next === "\t" && breaks > 0 && cursor.column <= indent) cursor.failOnTab();
    else if (next === " " || next === "\t") cursor.at++;
    else return breaks;
  }
}

const folded = (breaks: number): string => (breaks === 1 ? " " : "\n".repeat(breaks - 1));

/** Also moves past the white space after it. */
export function plainText(cursor: Cursor, indent: number, inBrackets: boolean): string {
  const pattern = inBrackets ? PLAIN_LINE_IN_BRACKETS : PLAIN_LINE;
  let text = cursor.take(pattern);
  for (;;) {
    const breaks = passBreaks(cursor, indent);
    if (inBrackets && cursor.next === ":" && /[,?[\]{}]/.test(cursor.text.charAt(cursor.at + 1))) {
      cursor.fail("a colon in brackets needs a space after it");
    }
    if (breaks === 0 || (!inBrackets && cursor.column <= indent) || cursor.next === "#" || cursor.isAtEnd) return text;
    const more = cursor.take(pattern);
    if (more === "") return text;
    text += folded(breaks) + more;
  }
}

/** After the backslash. */
function escaped(cursor: Cursor): string {
  if (cursor.next === "\n") return "\n".repeat(passBreaks(cursor) - 1);
  const short = ESCAPES[cursor.next];
  if (short !== undefined) {
    cursor.at++;
    return short;
  }
  const code = Number.parseInt(cursor.take(NUMBERED_ESCAPE).slice(1), 16);
  const isCharacter = code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
  return isCharacter ? String.fromCodePoint(code) : cursor.fail("a backslash in double quotes starts no known escape");
}

export function quotedText(cursor: Cursor): string {
  const { at: start, next: quote } = cursor;
  let text = "";
  for (cursor.at++; !cursor.isAtEnd; ) {
    text += cursor.take(quote === "'" ? SINGLE_QUOTED_RUN : DOUBLE_QUOTED_RUN);
    if (cursor.next === quote) {
      cursor.at++;
      if (quote === '"' || cursor.next !== quote) return text;
      cursor.at++;
      text += quote;
    } else if (cursor.next === "\\") {
      cursor.at++;
      text += escaped(cursor);
    } else {
      const blanks = cursor.take(BLANKS);
      text += cursor.next === "\n" ? folded(passBreaks(cursor)) : blanks;
    }
  }
  return cursor.fail("a quote is not closed", start);
}

/** Moves past empty lines and the margin of the next. `widest` is the widest margin that it met. */
function passMargins(cursor: Cursor, margin: number): { breaks: number; widest: number } {
  for (let breaks = 0, widest = 0; ; breaks++) {
    while (cursor.column < margin && cursor.next === " ") cursor.at++;
    if (cursor.column < margin && cursor.next === "\t") cursor.failOnTab();
    widest = Math.max(widest, cursor.column);
    if (cursor.next !== "\n") return { breaks, widest };
    cursor.passLineBreak();
  }
}

/** What `|` or `>` begins. */
export function blockText(cursor: Cursor, indent: number): string {
  const header = cursor.take(BLOCK_HEADER);
  cursor.skipBlanks();
  if (/^[^#]/.test(cursor.takeRestOfLine())) cursor.fail("text follows | or > on the same line");
  if (cursor.next === "\n") cursor.passLineBreak();

  const step = /\d/.exec(header)?.[0];
  const stated = step === undefined ? undefined : Math.max(indent, 0) + Number(step);
  let { breaks, widest } = passMargins(cursor, stated ?? Number.POSITIVE_INFINITY);
  const margin = stated ?? Math.max(widest, indent + 1, 1);

  let text = "";
  let mayFold = false;
  while (cursor.column === margin && cursor.next !== "") {
    const folds = header[0] === ">" && !cursor.isBlankAfter(0);
    text += (mayFold && folds ? folded(breaks) : "\n".repeat(breaks)) + cursor.takeRestOfLine();
    mayFold = folds;
    ({ breaks } = passMargins(cursor, margin));
  }
  if (header.includes("+")) return text + "\n".repeat(breaks);
  return header.includes("-") || text === "" || breaks === 0 ? text : `${text}\n`;
}
