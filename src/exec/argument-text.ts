/** How Salt reads a job's argument from text. The command line does this to every word, and a minion to `a=1`. */
import { isAlias, isScalar, isSeq, type ParsedNode, parseDocument } from "yaml";
import { plainScalar } from "../config/yaml-scalars.ts";
import { kindOf } from "../wire/fields.ts";
import { mapHead, NIL, pack, packInteger, spliceArray } from "../wire/msgpack.ts";

/** The key that tells a map of keyword arguments from an argument that is a map. */
export const KEYWORDS_MARK = "__kwarg__";

const YAML_OPTIONS = { schema: "failsafe", resolveKnownTags: false, prettyErrors: false } as const;
const EXCERPT_CHARS = 30;

export function splitKeyword(word: string): { name: string; text: string } | undefined {
  const [, name, text] = /^([\p{L}_][\p{L}\p{N}_.-]*)=(?!=)([^\n]*)\n?$/u.exec(word) ?? [];
  return name === undefined || text === undefined ? undefined : { name, text };
}

/** Words that YAML would make something else of, and that Salt leaves as they are. */
const LEFT_AS_TEXT = [
  /^\s*(---|\.\.\.|[|!])?\s*$/,
  /[\t\r\n]/,
  /^\s*\d*_[\d_]*\s*$/,
  // A quote left open, which the parser misses when the text ends in an escaped quote.
  /^\s*'([^']|'')*$/,
];

/**
 * Reads `text` as YAML, unless that would surprise someone who meant plain text. The result is packed, because a
 * JavaScript value cannot tell 1.0 from 1.
 */
export function packArgument(text: string): Buffer {
  if (text === "None") return NIL;
  if (LEFT_AS_TEXT.some((pattern) => pattern.test(text))) return pack(text);

  const { contents, errors } = parseDocument(text, YAML_OPTIONS);
  const packed = errors.length === 0 ? packNode(contents) : undefined;
  if (!packed) return pack(text);
  const kind = kindOf(packed);
  // A `#` in text is far more likely to be a part of it than to start a comment.
  if (text.includes("#")) return kind === "str" || kind === "nil" ? pack(text) : packed;
  const blockStyle = (kind === "map" && !text.startsWith("{")) || (kind === "array" && !text.startsWith("["));
  return blockStyle ? pack(text) : packed;
}

/** What is wrong with `text` as YAML, and where. Undefined if nothing is. */
export function yamlMistakeIn(text: string): string | undefined {
  const [error] = parseDocument(text, YAML_OPTIONS).errors;
  if (!error) return undefined;
  const [at] = error.pos;
  const before = `${at > EXCERPT_CHARS ? "..." : ""}${text.slice(Math.max(0, at - EXCERPT_CHARS), at)}`;
  return `${error.message}, at character ${at + 1}${before && `, after ${before}`}`;
}

/** Undefined for what Salt refuses, and for YAML that no command line needs: aliases, and tags other than `!!str`. */
function packNode(node: ParsedNode | null): Buffer | undefined {
  if (node === null) return NIL;
  if (isScalar(node) && node.tag === "tag:yaml.org,2002:str") return pack(node.source);
  if (isAlias(node) || node.tag) return undefined;
  if (isScalar(node)) return node.type === "PLAIN" ? packPlain(node.source) : pack(node.source);
  if (isSeq(node)) {
    const items = packAll(node.items);
    return items && spliceArray(items);
  }
  if (!node.items.every(({ key }) => isScalar(key) && (key.source !== "" || key.type !== "PLAIN"))) return undefined;
  const entries = packAll(node.items.flatMap(({ key, value }) => [key, value]));
  return entries && Buffer.concat([mapHead(node.items.length), ...entries]);
}

function packAll(nodes: (ParsedNode | null)[]): Buffer[] | undefined {
  const packed = nodes.map(packNode);
  return packed.every((value) => value !== undefined) ? packed : undefined;
}

function packPlain(text: string): Buffer | undefined {
  // These have meanings of their own in YAML 1.1, and are not values.
  if (text === "=" || text === "<<") return undefined;
  const value = plainScalar(text);
  // Salt sends an integer that msgpack cannot hold as text.
  if (typeof value === "bigint") return value < -(2n ** 63n) || value >= 2n ** 64n ? pack(String(value)) : pack(value);
  if (typeof value !== "number") return pack(value);
  return text.includes(".") ? packFloat(value) : packInteger(value);
}

function packFloat(value: number): Buffer {
  const packed = Buffer.alloc(9, 0xcb);
  packed.writeDoubleBE(value, 1);
  return packed;
}
