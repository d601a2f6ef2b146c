/** How Salt reads a job's argument from text. The command line does this to every word, and a minion to `a=1`. */
import { isAlias, isMap, isScalar, isSeq, parseDocument, type Scalar } from "yaml";
import { mapHead, NIL, pack, spliceArray } from "../wire/msgpack.ts";

/** The key that tells a map of keyword arguments from an argument that is a map. */
export const KEYWORDS_MARK = "__kwarg__";

export function splitKeyword(word: string): { name: string; text: string } | undefined {
  const [, name, text] = /^([\p{L}_][\p{L}\p{N}_.-]*)=(?!=)([^\n]*)\n?$/u.exec(word) ?? [];
  return name === undefined || text === undefined ? undefined : { name, text };
}

/**
 * Reads `text` as YAML, unless that would surprise someone who meant plain text. The result is packed, because a
 * JavaScript value cannot tell 1.0 from 1.
 */
export function packArgument(text: string): Buffer {
  if (text === "None") return NIL;
  const blank = /^\s*(---|\.\.\.|[|!])?\s*$/.test(text);
  const digitGroups = text.includes("_") && /^[\d_]+$/.test(text.trim());
  if (blank || digitGroups || /[\t\r\n]/.test(text)) return pack(text);

  const { contents, errors } = parseDocument(text, { schema: "failsafe" });
  const packed = errors.length === 0 ? packNode(contents) : undefined;
  if (!packed) return pack(text);
  // A `#` in text is far more likely to be a part of it than to start a comment.
  if (text.includes("#")) return packed.equals(NIL) || isText(contents) ? pack(text) : packed;
  const blockStyle = (isMap(contents) && !text.startsWith("{")) || (isSeq(contents) && !text.startsWith("["));
  return blockStyle ? pack(text) : packed;
}

const isText = (node: unknown): boolean => isScalar(node) && typeOf(node) === undefined;

/** Undefined for YAML that is better left as text: aliases, tags other than `!!str`, and containers as keys. */
function packNode(node: unknown): Buffer | undefined {
  if (node === null) return NIL;
  if (isAlias(node)) return undefined;
  if (isScalar(node)) {
    if (node.tag && node.tag !== "tag:yaml.org,2002:str") return undefined;
    const text = String(node.value ?? "");
    // "=" and "<<" have meanings in YAML 1.1 that Salt's loader refuses as values.
    if (node.type === "PLAIN" && (text === "=" || text === "<<")) return undefined;
    return typeOf(node)?.(text) ?? pack(text);
  }
  if (isSeq(node) && !node.tag) {
    const items = packAll(node.items);
    return items && spliceArray(items);
  }
  if (isMap(node) && !node.tag && node.items.every(({ key }) => isScalar(key))) {
    const entries = packAll(node.items.flatMap(({ key, value }) => [key, value]));
    return entries && Buffer.concat([mapHead(node.items.length), ...entries]);
  }
  return undefined;
}

function packAll(nodes: unknown[]): Buffer[] | undefined {
  const packed = nodes.map(packNode);
  return packed.every((value) => value !== undefined) ? packed : undefined;
}

type PackScalar = (text: string) => Buffer;

/** YAML 1.1's types as Python's loader spells them. Dates stay text in Salt. */
const SCALAR_TYPES: [RegExp, PackScalar][] = [
  [/^(~|null|Null|NULL|)$/, () => NIL],
  [/^(yes|Yes|YES|true|True|TRUE|on|On|ON)$/, () => pack(true)],
  [/^(no|No|NO|false|False|FALSE|off|Off|OFF)$/, () => pack(false)],
  [/^[-+]?(0b_*[01][01_]*|0x_*[\da-fA-F][\da-fA-F_]*|0[0-7_]*|[1-9][\d_]*(:[0-5]?\d)*)$/, packInteger],
  [/^([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?$/, packFloat],
  [/^[-+]?\d[\d_]*(:[0-5]?\d)+\.[\d_]*$/, packFloat],
  [/^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/, packFloat],
];

function typeOf({ type, tag, value }: Scalar): PackScalar | undefined {
  if (type !== "PLAIN" || tag) return undefined;
  return SCALAR_TYPES.find(([pattern]) => pattern.test(String(value ?? "")))?.[1];
}

/** The parts of a base 60 number such as 1:30, or else the one part, with no sign. */
const partsOf = (text: string): string[] => text.replaceAll(/^[-+]|_/g, "").split(":");

function packInteger(text: string): Buffer {
  // Salt reads 0644 as decimal, so that a file mode keeps its digits. After a sign it is still octal.
  const parts = partsOf(text.replace(/^([-+])0(?=_*\d)/, "$10o"));
  const magnitude = parts.reduce((sum, part) => sum * 60n + BigInt(part), 0n);
  const value = text.startsWith("-") ? -magnitude : magnitude;
  // Salt sends an integer that msgpack cannot hold as text.
  return value < -(2n ** 63n) || value >= 2n ** 64n ? pack(String(value)) : pack(value);
}

function packFloat(text: string): Buffer {
  const parts = partsOf(text.replace(/\.inf/i, "Infinity"));
  const magnitude = parts.reduce((sum, part) => sum * 60 + Number(part), 0);
  const packed = Buffer.alloc(9, 0xcb);
  packed.writeDoubleBE(text.startsWith("-") ? -magnitude : magnitude, 1);
  return packed;
}
