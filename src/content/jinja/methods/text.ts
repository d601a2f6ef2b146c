/** The methods of text. */

import { isUtf8 } from "node:buffer";
import { lengthOf } from "../../../python/repr.ts";
import { splitLines } from "../../../python/spelling.ts";
import { Binary, Tuple, type Value } from "../../../python/value.ts";
import { type Declared, type Method, NEEDED, tableOf } from "../builtins.ts";
import { fail, unsupported } from "../failures.ts";
import { spend } from "../limits.ts";
import { classed } from "../releases.ts";
import { strip, stripEnd, stripStart } from "../values/characters.ts";
import { asCount, asOptionalText, asText } from "../values/kinds.ts";
import { padded } from "../values/layout.ts";
import { escapeHtml, Markup } from "../values/markup.ts";
import { listOf } from "../values/sequences.ts";
import { joined } from "../values/text.ts";
import { find, partition, replaced, split, splitFromEnd, stretch } from "./cutting.ts";

type TextMethod = Declared<string, Method<string>>;

const SEARCH = { sub: NEEDED, start: null, end: null };
const PADDING = { width: NEEDED, fill: " " };
const SPLITTING = { sep: null, maxsplit: -1n };

/** Past the Latin letters of western Europe, Python's classes and title case are not the runtime's. */
export const simpleText = (text: string, operation: string): string =>
  /[^\0-\x7f\xc0-\xd6\xd8-\xde\xe0-\xf6\xf8-\xff]/.test(text) ? unsupported(`${operation} on these characters`) : text;

export function capitalized(text: string): string {
  return simpleText(text.slice(0, 1), "capitalize").toUpperCase() + classed(text).toLowerCase().slice(1);
}

export function hasOnlyCase(text: string, wanted: "lower" | "upper"): boolean {
  const [lower, upper] = [/\p{Ll}/u.test(simpleText(text, `is${wanted}`)), /\p{Lu}/u.test(text)];
  return wanted === "lower" ? lower && !upper : upper && !lower;
}

const consistsOf = (pattern: RegExp): TextMethod => [{}, (text) => pattern.test(simpleText(text, "a test of class"))];

const fillOf = (given: Value): string =>
  lengthOf(asText(given)) === 1 ? asText(given) : fail("padding takes one character");

/** An odd space goes before the text if the width is odd, and otherwise after. */
export function centered(text: string, width: number, fill: string): string {
  return padded(width % 2 === 1 && width > lengthOf(text) ? fill + text : text, width, fill, "^");
}

function atEdge(test: (text: string, edge: string) => boolean): TextMethod {
  return [
    SEARCH,
    (text, edges, start, end) => {
      const within = stretch(text, start, end);
      return listOf(edges instanceof Tuple ? edges : [edges])
        .map(asText)
        .some((edge) => within && test(within.part, edge));
    },
  ];
}

const found = (index: bigint): bigint => (index < 0n ? fail("the text is not found") : index);

function utf8Only(encoding: Value): void {
  if (!/^utf-?8$/i.test(asText(encoding))) unsupported("an encoding other than UTF-8");
}

export function linesOf(text: string): string[] {
  const lines = splitLines(text);
  spend(lines.length);
  return lines;
}

function linesWithEnds(text: string): string[] {
  let at = 0;
  return linesOf(text).map((line) => {
    const from = at;
    at += line.length + (text.startsWith("\r\n", at + line.length) ? 2 : 1);
    return text.slice(from, at);
  });
}

// biome-ignore format: a table
export const TEXT_METHODS = tableOf<string>({
  lower: [{}, (text) => classed(text).toLowerCase()],
  upper: [{}, (text) => classed(text).toUpperCase()],
  capitalize: [{}, capitalized],
  title: [{}, (text) => simpleText(text, "title").replace(/\p{L}+/gu, capitalized)],
  strip: [{ chars: null }, (text, set) => strip(text, asOptionalText(set))],
  lstrip: [{ chars: null }, (text, set) => stripStart(text, asOptionalText(set))],
  rstrip: [{ chars: null }, (text, set) => stripEnd(text, asOptionalText(set))],
  removeprefix: [{ prefix: NEEDED }, (text, edge) =>
    text.startsWith(asText(edge)) ? text.slice(asText(edge).length) : text],
  removesuffix: [{ suffix: NEEDED }, (text, edge) =>
    text.endsWith(asText(edge)) ? text.slice(0, text.length - asText(edge).length) : text],
  startswith: atEdge((text, edge) => text.startsWith(edge)),
  endswith: atEdge((text, edge) => text.endsWith(edge)),
  find: [SEARCH, (text, wanted, start, end) => find(text, wanted, start, end, false)],
  rfind: [SEARCH, (text, wanted, start, end) => find(text, wanted, start, end, true)],
  index: [SEARCH, (text, wanted, start, end) => found(find(text, wanted, start, end, false))],
  rindex: [SEARCH, (text, wanted, start, end) => found(find(text, wanted, start, end, true))],
  count: [SEARCH, (text, wanted, start, end) => {
    const [needle, part] = [asText(wanted), stretch(text, start, end)?.part];
    return part === undefined ? 0n : BigInt(needle === "" ? lengthOf(part) + 1 : split(part, needle, -1).length - 1);
  }],
  split: [SPLITTING, (text, separator, most) => split(text, separator, asCount(most))],
  rsplit: [SPLITTING, (text, separator, most) => splitFromEnd(text, separator, asCount(most))],
  splitlines: [{ keepends: false }, (text, keep) => (asCount(keep) ? linesWithEnds(text) : linesOf(text))],
  partition: [{ sep: NEEDED }, (text, separator) => partition(text, separator, false)],
  rpartition: [{ sep: NEEDED }, (text, separator) => partition(text, separator, true)],
  replace: [{ old: NEEDED, new: NEEDED, count: -1n }, (text, old, replacement, most) =>
    replaced(text, asText(old), asText(replacement), asCount(most))],
  join: [{ items: NEEDED }, (text, items) => joined(listOf(items).map(asText), text)],
  ljust: [PADDING, (text, width, fill) => padded(text, asCount(width), fillOf(fill), "<")],
  rjust: [PADDING, (text, width, fill) => padded(text, asCount(width), fillOf(fill), ">")],
  center: [PADDING, (text, width, fill) => centered(text, asCount(width), fillOf(fill))],
  zfill: [{ width: NEEDED }, (text, width) => {
    const sign = /^[-+]?/.exec(text)?.[0] ?? "";
    return sign + padded(text.slice(sign.length), asCount(width) - sign.length, "0", ">");
  }],
  isdigit: consistsOf(/^\d+$/),
  isdecimal: consistsOf(/^\d+$/),
  isnumeric: consistsOf(/^\d+$/),
  isalpha: consistsOf(/^\p{L}+$/u),
  isalnum: consistsOf(/^[\p{L}\d]+$/u),
  isspace: [{}, (text) => text !== "" && strip(text) === ""],
  islower: [{}, (text) => hasOnlyCase(text, "lower")],
  isupper: [{}, (text) => hasOnlyCase(text, "upper")],
  encode: [{ encoding: "utf-8" }, (text, encoding) => {
    utf8Only(encoding);
    return new Binary(Buffer.from(text));
  }],
}, ["split", "rsplit", "splitlines", "encode"]);

function decoded({ bytes }: Binary, encoding: Value): string {
  utf8Only(encoding);
  return isUtf8(bytes) ? bytes.toString() : fail("the bytes are not UTF-8");
}

export const BYTES_METHODS = tableOf<Binary>({ decode: [{ encoding: "utf-8" }, decoded] }, ["decode"]);

function remarked(result: Value): Value {
  if (Array.isArray(result)) return result.map(remarked);
  return typeof result === "string" ? new Markup(result) : result;
}

function onMarkup(name: string): [string, Method<Markup>] {
  const run: Method<Markup> = ({ text }, args, keywords) => {
    // Which arguments are escaped depends on the release of MarkupSafe.
    const escapes = args.some((arg) => typeof arg === "string" && escapeHtml(arg) !== arg);
    if (escapes || keywords.size > 0) unsupported(`${name} with these arguments on text marked as safe`);
    return remarked((TEXT_METHODS.get(name) as Method<string>)(text, args, keywords));
  };
  return [name, run];
}

export const MARKUP_METHODS = new Map(
  "lower upper strip lstrip rstrip startswith endswith find count split rsplit splitlines replace"
    .split(" ")
    .map(onMarkup),
);
