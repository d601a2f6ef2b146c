/** Quotes and folds as libyaml does. Every control character but the newline ends up escaped. */
import { plainScalar } from "../../config/yaml-scalars.ts";
import { hexEscape } from "../repr.ts";
import { floatRepr } from "../spelling.ts";
import { Binary, DateTime, Opaque, type Value } from "../value.ts";
import type { Page } from "./page.ts";

export interface Place {
  /** Where a folded line goes on. */
  indent: number;
  inFlow: boolean;
  /** Such a key stays on one line. */
  isKey: boolean;
}

export type ScalarValue = Exclude<Value, Value[] | Map<Value, Value>>;

const KEY_BYTES_MAX = 128;
const LINE_BREAK = /[\n\r\x85\u2028\u2029]/;
const UNPRINTABLE = /[^\n -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/u;
const SPACE_AT_BREAK = / [\n\u2028\u2029]|[\n\u2028\u2029] /;
const NEVER_PLAIN = /^(---|\.\.\.|[ #,[\]{}&*!|>'"%@`]|[-?]( |$))|:( |$)| #| $|[\n\u2028\u2029]/;
const NOT_PLAIN_IN_FLOW = /[,?[\]{}:]/;
const TIMESTAMP = /^\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]| +)\d\d?:\d\d:\d\d(\.\d*)?( *(Z|[-+]\d\d?(:\d\d)?))?)$/;
/** Two have meanings of their own, and the rest are numbers to a reader of YAML that Salt's own reader is not. */
const RESERVED = /^(=|<<|[-+]?0[bx]_+)$/;

// biome-ignore format: a table
const ESCAPES: Record<string, string> = {
  "\0": "\\0", "\x07": "\\a", "\b": "\\b", "\t": "\\t", "\n": "\\n", "\v": "\\v", "\f": "\\f", "\r": "\\r",
  "\x1b": "\\e", '"': '\\"', "\\": "\\\\", "\x85": "\\N", "\u2028": "\\L", "\u2029": "\\P",
};

export function escapeOne(character: string): string {
  const [prefix, digits] = hexEscape(character);
  return ESCAPES[character] ?? prefix + digits.toUpperCase();
}

const ESCAPED = new RegExp(`${UNPRINTABLE.source}|["\\\\\\n\\u2028\\u2029]`, "gu");

/** On one line, however long. */
export const doubleQuoted = (text: string): string => `"${text.replaceAll(ESCAPED, escapeOne)}"`;

export function fitsAsKey(key: ScalarValue): boolean {
  if (typeof key !== "string") return !(key instanceof Binary);
  return Buffer.byteLength(key) <= KEY_BYTES_MAX && !LINE_BREAK.test(key);
}

/** Writes the words of `text`, and breaks an overfull line at a single space within it. */
function writeFolded(page: Page, text: string, { indent, isKey }: Place): void {
  const [first = "", ...words] = text.split(/(?<=[^ ]) (?=[^ ])/);
  page.append(first);
  for (const word of words) {
    if (page.overfull && !isKey) page.indentTo(indent);
    page.word(word);
  }
}

function writeSingleQuoted(page: Page, text: string, place: Place): void {
  page.word("'");
  for (const [index, piece] of text.split(/([\n\u2028\u2029]+)/).entries()) {
    if (index % 2 === 0) {
      if (piece) writeFolded(page, piece.replaceAll("'", "''"), place);
      continue;
    }
    // A reader takes the first newline of a run for a fold.
    page.endLine(piece.startsWith("\n") ? `\n${piece}` : piece);
    page.indentTo(place.indent);
  }
  page.append("'");
}

function writeDoubleQuoted(page: Page, text: string, { indent, isKey }: Place): void {
  const [first = "", ...words] = text.replaceAll(ESCAPED, escapeOne).split(/(?<=[^ ]) (?=.)/s);
  page.word(`"${first}`);
  for (const word of words) {
    const folds = page.overfull && !isKey;
    if (folds) page.indentTo(indent);
    page.word(folds && word.startsWith(" ") ? `\\${word}` : word);
  }
  page.append('"');
}

function writeText(page: Page, text: string, place: Place): void {
  const readsAsText = plainScalar(text) === text && !TIMESTAMP.test(text) && !RESERVED.test(text);
  if (UNPRINTABLE.test(text) || SPACE_AT_BREAK.test(text)) {
    writeDoubleQuoted(page, text, place);
  } else if (!readsAsText || NEVER_PLAIN.test(text) || (place.inFlow && NOT_PLAIN_IN_FLOW.test(text))) {
    writeSingleQuoted(page, text, place);
  } else {
    page.word("");
    writeFolded(page, text, place);
  }
}

function writeBinary(page: Page, { bytes }: Binary, place: Place): void {
  const lines = bytes.toString("base64").match(/.{1,76}/g) ?? [];
  page.word("!!binary");
  if (place.inFlow) {
    writeDoubleQuoted(page, `${lines.join("\n")}\n`, place);
    return;
  }
  page.word("|");
  for (const line of lines) {
    page.indentTo(place.indent);
    page.append(line);
  }
  page.endLine();
}

export const floatText = (value: number): string =>
  floatRepr(value)
    .replace(/inf|nan/, ".$&")
    .replace(/^(-?\d)e/, "$1.0e");

export function writeScalar(page: Page, value: ScalarValue, place: Place): void {
  if (typeof value === "string") {
    writeText(page, value, place);
  } else if (value instanceof Binary) {
    writeBinary(page, value, place);
  } else if (value instanceof DateTime) {
    // Its colons need quotes in a flow, where the tag keeps it from being read as text.
    page.word(place.inFlow ? "! '" : "");
    writeFolded(page, place.inFlow ? `${value.text}'` : value.text, place);
  } else {
    page.word(value instanceof Opaque ? "NULL" : typeof value === "number" ? floatText(value) : String(value));
  }
}
