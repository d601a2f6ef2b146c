/** Filters that give text. */

import { posix } from "node:path";
import { isTruthy, lengthOf } from "../../../python/repr.ts";
import { tuple, type Value } from "../../../python/value.ts";
import { type Filters, NEEDED } from "../builtins.ts";
import { fail, unsupported } from "../failures.ts";
import { replaced, splitFromEnd } from "../methods/cutting.ts";
import { capitalized, centered, linesOf, simpleText } from "../methods/text.ts";
import { classed } from "../releases.ts";
import { ARITHMETIC } from "../values/arithmetic.ts";
import { between, charactersOf, SPACE, SPACES, strip, stripStart } from "../values/characters.ts";
import { asCount, asOptionalText, asPlainText, asText } from "../values/kinds.ts";
import { escapeHtml, Markup, markedLike } from "../values/markup.ts";
import { Module } from "../values/module.ts";
import { listOf } from "../values/sequences.ts";
import { joined, paidFor, repeated, textOf } from "../values/text.ts";

const TITLE_WORD = new RegExp(`[^-({[<${SPACES}]+`, "g");

/** Changes a value's text, which stays marked as safe if it was. */
const keepingMark =
  (change: (text: string, ...args: Value[]) => string) =>
  (value: Value, ...args: Value[]): Value =>
    markedLike(value, change(textOf(value), ...args));

function indent(value: Value, width: Value, first: Value, blank: Value): Value {
  const margin = typeof width === "string" ? width : repeated(" ", asCount(width));
  const [atFirst, atBlank] = [isTruthy(first), isTruthy(blank)];
  const lines = linesOf(`${asText(value)}\n`).map((line, index) => {
    return (index === 0 ? atFirst : atBlank || line !== "") ? margin + line : line;
  });
  return markedLike(value, joined(lines, "\n"));
}

function truncate(value: Value, length: Value, killWords: Value, end: Value, leeway: Value): Value {
  const [characters, ending] = [charactersOf(asPlainText(value)), asPlainText(end)];
  const [room, slack] = [asCount(length) - lengthOf(ending), asCount(leeway ?? 5n)];
  if (room < 0 || slack < 0) fail("truncate needs room for its ending");
  if (characters.length <= asCount(length) + slack) return value;
  const kept = between(characters, 0, room);
  return (isTruthy(killWords) ? kept : splitFromEnd(kept, " ", 1)[0]) + ending;
}

function urlQuoted(value: Value): string {
  if (value instanceof Object && !(value instanceof Markup)) unsupported("urlencode on what is not a scalar");
  const percent = (mark: string): string => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`;
  return paidFor(encodeURIComponent(textOf(value)).replace(/[!'()*]/g, percent));
}

function urlencode(value: Value): string {
  if (!(value instanceof Map) && !Array.isArray(value)) return urlQuoted(value).replaceAll("%2F", "/");
  const pairs = value instanceof Map ? [...value] : value.map(listOf);
  if (pairs.some((pair) => pair.length !== 2)) fail("urlencode takes pairs");
  return joined(
    pairs.map((pair) => pair.map(urlQuoted).join("=").replaceAll("%20", "+")),
    "&",
  );
}

/** Python's, which keeps two slashes at the start and none at the end. */
function normalPath(path: string): string {
  if (/^\/\/(?!\/)/.test(path)) unsupported("a path that starts with two slashes");
  return posix.normalize(paidFor(path)).replace(/(?<=.)\/$/s, "");
}

function snakeCase(value: Value): string {
  const text = simpleText(asPlainText(value), "to_snake_case") || fail("to_snake_case is given no text");
  return text.replace(/(?<=\p{Ll})\p{Lu}|(?<=.)\p{Lu}(?=\p{Ll})/gsu, "_$&").toLowerCase();
}

function camelCase(value: Value, upper: Value): string {
  const words = asPlainText(value).split("_");
  return words.map((word, index) => (index > 0 || isTruthy(upper) ? capitalized(word) : word)).join("");
}

const escaped = (value: Value): Markup =>
  new Markup(value instanceof Markup || value instanceof Module ? textOf(value) : escapeHtml(textOf(value)));

// biome-ignore format: a table
export const TEXT_FILTERS: Filters = {
  string: [{}, keepingMark((text) => text)],
  lower: [{}, keepingMark((text) => classed(text).toLowerCase())],
  upper: [{}, keepingMark((text) => classed(text).toUpperCase())],
  capitalize: [{}, keepingMark(capitalized)],
  title: [{}, (value) => simpleText(textOf(value), "title").replace(TITLE_WORD, capitalized)],
  trim: [{ chars: null }, keepingMark((text, set) => strip(text, asOptionalText(set)))],
  center: [{ width: 80n }, keepingMark((text, width) => centered(text, asCount(width), " "))],
  indent: [{ width: 4n, first: false, blank: false }, indent],
  truncate: [{ length: 255n, killwords: false, end: "...", leeway: null }, truncate],
  replace: [{ old: NEEDED, new: NEEDED, count: null }, (value, old, replacement, most) =>
    replaced(textOf(value), textOf(old), textOf(replacement), asCount(most ?? -1n))],
  format(value, args, keywords) {
    if (args.length > 0 && keywords.size > 0) fail("format takes arguments with names or without, but not both");
    return ARITHMETIC["%"](markedLike(value, textOf(value)), keywords.size > 0 ? new Map(keywords) : tuple(args));
  },
  wordcount: [{}, (value) => BigInt(classed(textOf(value)).match(/[\p{L}\p{N}_]+/gu)?.length ?? 0)],
  urlencode: [{}, urlencode],
  safe: [{}, (value) => new Markup(textOf(value))],
  escape: [{}, escaped],
  e: [{}, escaped],
  forceescape: [{}, (value) => escaped(textOf(value))],

  skip: [{}, () => ""],
  quote: [{}, (value) => {
    const text = asPlainText(value);
    return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
  }],
  contains_whitespace: [{}, (value) => SPACE.test(asText(value))],
  to_snake_case: [{}, snakeCase],
  to_camelcase: [{ uppercamel: false }, camelCase],
  path_join(value, args, keywords) {
    if (keywords.size > 0) unsupported("path_join with named arguments");
    const [root = "", ...parts] = [value, ...args].map((part) => normalPath(asPlainText(part)));
    return normalPath(joined([root, ...parts.map((part) => stripStart(part, "/"))], "/").replace(/^\/+/, "/"));
  },
};
