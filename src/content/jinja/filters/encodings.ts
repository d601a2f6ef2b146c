/** Salt's filters that write and read other formats. */

import { isUtf8 } from "node:buffer";
import { createHash, createHmac } from "node:crypto";
import { unicodeEscape } from "../../../python/json.ts";
import { pformat } from "../../../python/pprint.ts";
import { isTruthy } from "../../../python/repr.ts";
import { Binary, OrderedDict, Tuple, type Value } from "../../../python/value.ts";
import { doubleQuoted, escapeOne, floatText } from "../../../python/yaml/scalars.ts";
import { type Builtin, type Filters, NEEDED } from "../builtins.ts";
import type { Environment } from "../environment.ts";
import { fail, unsupported } from "../failures.ts";
import { bind, isWrapped } from "../objects.ts";
import { classed } from "../releases.ts";
import { checkPlain, dumpJson, dumpYaml, parseJson } from "../serialize.ts";
import { asCount, asDict, asPlainText, asSequence, asText, misfit } from "../values/kinds.ts";
import { Markup, unmarked } from "../values/markup.ts";
import { Module } from "../values/module.ts";
import { repeated, textOf } from "../values/text.ts";

/** Salt's own, for the filter `uuid`. */
const UUID_NAMESPACE = "91633ebf-1c86-5e33-935a-28061f4b480e";
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;
const NOT_ASCII = /[\x7f-\uffff]/g;

const bytesOf = (value: Value): Buffer => (value instanceof Binary ? value.bytes : Buffer.from(asText(value)));
const digest = (algorithm: string): Filters[string] => [
  {},
  (value) => createHash(algorithm).update(bytesOf(value)).digest("hex"),
];
const signature = (message: Value, key: Value): Buffer =>
  createHmac("sha256", bytesOf(key)).update(bytesOf(message)).digest();

function fromBase64(value: Value): Value {
  const text = asText(value).replace(/[ \r\n]/g, "");
  if (!BASE64.test(text) || text.length % 4 !== 0) unsupported("decoding irregular base64");
  const bytes = Buffer.from(text, "base64");
  return isUtf8(bytes) ? bytes.toString() : new Binary(bytes);
}

const indentOf = (given: Value): string | undefined =>
  given === null ? undefined : typeof given === "string" ? given : repeated(" ", asCount(given));

const tojson: Builtin<Value> = (value, args, keywords) => {
  if (args.length > 1) fail("tojson takes one argument without a name");
  const options = { indent: null, sort_keys: false, ensure_ascii: true, separators: null };
  const [indent = null, sortKeys, onlyAscii, given = null] = bind("tojson", options, args, keywords);
  const separators = given === null ? undefined : (asSequence(given).map(asPlainText) as [string, string]);
  if (separators && separators.length !== 2) fail("separators must be a pair");
  const escaped = isTruthy(onlyAscii) ? NOT_ASCII : undefined;
  const json = dumpJson(unmarked(value), {
    indent: indentOf(indent),
    sortKeys: isTruthy(sortKeys),
    escaped,
    separators,
  });
  return json.replace(/[<>&']/g, unicodeEscape);
};

const yaml = (value: Value, flow: Value): Markup => new Markup(dumpYaml(value, flow === null ? null : isTruthy(flow)));

/** Unlike Salt's other YAML, this escapes all that is not ASCII. */
const dquote = (text: string): string =>
  doubleQuoted(text).replace(/[^ -~]/gu, (odd) => (odd === "\xa0" ? "\\_" : escapeOne(odd)));

function squote(text: string): string {
  if (/[\x85\u2028\u2029]/.test(text)) unsupported("yaml_squote on an unusual line break");
  return `'${text.replaceAll("'", "''").replace(/\n+/g, "\n$&")}'`;
}

function yamlScalar(value: Value): string {
  if (value instanceof Object) return misfit("yaml_encode on", value);
  if (typeof value === "string") return dquote(value);
  return typeof value === "number" ? floatText(value) : String(value);
}

function pretty(value: Value): string {
  checkPlain(value, "Python", (part) => {
    if (part instanceof Tuple || part instanceof OrderedDict) unsupported("pprint of a tuple or an OrderedDict");
    if (isWrapped(part)) unsupported("pprint of all the grains, all the pillar or an option");
  });
  return classed(pformat(value));
}

/** These take text, or an imported template for its output. */
function loading(name: string, parse: (source: Value, environment: Environment) => Value): Builtin<Value> {
  return (value, args, keywords, environment) => {
    bind(name, {}, args, keywords);
    return parse(value instanceof Module ? value.output : value, environment);
  };
}

// biome-ignore format: a table
export const ENCODING_FILTERS: Filters = {
  tojson,
  json: [{ sort_keys: true, indent: null }, (value, sortKeys, indent) =>
    new Markup(dumpJson(unmarked(value), { sortKeys: isTruthy(sortKeys), indent: indentOf(indent) }))],
  yaml: [{ flow_style: true }, yaml],
  dict_to_sls_yaml_params: [{ flow_style: false }, (value, flow) =>
    yaml(Array.from(asDict(value), (entry) => new Map([entry])), flow)],
  yaml_encode: [{}, yamlScalar],
  yaml_dquote: [{}, (value) => dquote(textOf(value))],
  yaml_squote: [{}, (value) => squote(textOf(value))],
  pprint: [{}, pretty],
  python: [{}, (value) => new Markup(pretty(value))],
  load_yaml: loading("load_yaml", (source, { parseYaml }) => parseYaml(asPlainText(source))),
  load_json: loading("load_json", (source) => parseJson(asText(source))),
  load_text: loading("load_text", asPlainText),

  base64_encode: [{}, (value) => bytesOf(value).toString("base64")],
  base64_decode: [{}, fromBase64],
  to_bytes: [{}, (value) => new Binary(bytesOf(value))],
  md5: digest("md5"),
  sha1: digest("sha1"),
  sha256: digest("sha256"),
  sha512: digest("sha512"),
  hmac_compute: [{ shared_secret: NEEDED }, (message, key) => signature(message, key).toString("hex")],
  hmac: [{ shared_secret: NEEDED, challenge_hmac: NEEDED }, (message, key, challenge) =>
    signature(message, key).toString("base64") === asText(challenge)],
  uuid: [{}, (value) => Bun.randomUUIDv5(asText(value), UUID_NAMESPACE)],
};
