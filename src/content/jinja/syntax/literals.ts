import { fail, unsupported } from "../failures.ts";
import type { Constant } from "./tree.ts";

const FLOAT = /(?<!\.)(?:\d+_)*\d+(?:(?:\.(?:\d+_)*\d+)?e[-+]?(?:\d+_)*\d+|\.(?:\d+_)*\d+)/;
const INTEGER = /0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[\da-f])+|[1-9](?:_?\d)*|0(?:_?0)*/;
const STRING = /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/;
export const LITERAL = new RegExp([FLOAT, INTEGER, STRING].map(({ source }) => source).join("|"), "isy");

const NUMBER_LENGTH_MAX = 1000;
const ESCAPE = /\\(?:[0-7]{1,3}|x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/gs;

// biome-ignore format: a table
export const SHORT_ESCAPES = new Map(Object.entries({
  a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v", "\\": "\\",
}));

function unescaped(sequence: string): string {
  const letter = sequence.charAt(1);
  if (sequence.length > 2 || /[0-7]/.test(letter)) {
    const code = /\d/.test(letter) ? Number(`0o${sequence.slice(1)}`) : Number(`0x${sequence.slice(2)}`);
    const isCharacter = code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
    return isCharacter ? String.fromCodePoint(code) : unsupported(`the escape ${sequence}`);
  }
  if ("xuU".includes(letter)) fail(`too few digits after ${sequence}`);
  if (letter === "N" || letter > "\x7f") unsupported(`the escape ${sequence}`);
  if (letter === "\n") return "";
  return SHORT_ESCAPES.get(letter) ?? ("'\"".includes(letter) ? letter : sequence);
}

/** The value of what `LITERAL` matched. */
export function literalValue(text: string, newline: string): Constant {
  if (/^['"]/.test(text)) return text.slice(1, -1).replaceAll("\n", newline).replace(ESCAPE, unescaped);
  const digits = text.replaceAll("_", "");
  const value = /^0x|^[^.e]+$/i.test(digits) ? digits.length <= NUMBER_LENGTH_MAX && BigInt(digits) : Number(digits);
  return value === false || value === Infinity ? unsupported("a number this large") : value;
}
