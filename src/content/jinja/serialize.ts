/** JSON and YAML as Salt's templates read and write them. */
import { type JsonStyle, jsonOf } from "../../python/json.ts";
import { type Dict, Opaque, Tuple, type Value } from "../../python/value.ts";
import { yamlOf } from "../../python/yaml/emitter.ts";
import { fail, unsupported } from "./failures.ts";
import { checkDepth, checkSize, spend, weigh } from "./limits.ts";
import { strip } from "./values/characters.ts";
import { sorted } from "./values/compare.ts";
import { misfit } from "./values/kinds.ts";
import { integerFrom } from "./values/numbers.ts";
import { paidFor } from "./values/text.ts";

/** Checks that the value is plain data of a size that can be written. */
export function checkPlain(value: Value, format: string, visit?: (container: Value[] | Dict) => void): void {
  weigh(value, (part) => {
    if (part instanceof Opaque) misfit(`writing ${format} of`, part);
    if (part instanceof Map && part.keys().some((key) => key instanceof Object)) unsupported(`this key in ${format}`);
    visit?.(part);
  });
}

/** Every line is indented by its depth, so the text can be much longer than the value. */
function checkIndented(value: Value, step: number, level = 1): number {
  if (!Array.isArray(value) && !(value instanceof Map)) return level * step;
  const size = value.values().reduce((sum: number, item) => sum + checkIndented(item, step, level + 1), level * step);
  checkSize(size);
  return size;
}

export function dumpJson(value: Value, style: JsonStyle & { sortKeys?: boolean } = {}): string {
  checkPlain(value, "JSON");
  const step = (style.indent?.length ?? 0) + (style.separators?.join("").length ?? 0);
  if (step > 0) checkIndented(value, step);
  const entriesOf = (dict: Dict) => (style.sortKeys ? sorted([...dict], ([key]) => key) : dict);
  return paidFor(jsonOf(value, { ...style, entriesOf }));
}

/** Without the line that ends a lone scalar. */
export function dumpYaml(value: Value, flow: boolean | null): string {
  const seen = new Set<Value>();
  checkPlain(value, "YAML", (part) => {
    // PyYAML would write an anchor and an alias, and does not know a named tuple.
    if (seen.has(part)) unsupported("writing YAML that holds one list or dict twice");
    if (part instanceof Tuple && part.constructor !== Tuple) unsupported("writing YAML of a group");
    seen.add(part);
  });
  if (flow !== true) checkIndented(value, 2);
  return paidFor(strip(yamlOf(value, flow)));
}

/** An escape, a quote or a number. A pattern for a whole string would give up on a long one. */
const JSON_TOKEN = /\\.|"|[-\d][-+.\deE]*/g;

/** `JSON.parse` would take 1.0 for 1, round long ints and reorder keys that are digits. So each is first made text. */
export function parseJson(text: string): Value {
  spend(text.length / 4);
  try {
    JSON.parse(text);
  } catch {
    return /NaN|Infinity/.test(text) ? unsupported("NaN or Infinity in JSON") : fail("the text is not JSON");
  }
  let isInString = false;
  const tagged = text.replace(JSON_TOKEN, (token) => {
    if (token !== '"') return isInString ? token : `"n${token}"`;
    isInString = !isInString;
    return isInString ? '"s' : token;
  });
  return untagged(JSON.parse(tagged), 1);
}

function untagged(parsed: unknown, level: number): Value {
  if (typeof parsed === "string") {
    const text = parsed.slice(1);
    if (parsed.startsWith("n")) return integerFrom(text) ?? Number(text);
    return text.isWellFormed() ? text : unsupported("half of a surrogate pair in JSON");
  }
  if (typeof parsed !== "object" || parsed === null) return parsed as boolean | null;
  checkDepth(level);
  if (Array.isArray(parsed)) return parsed.map((item) => untagged(item, level + 1));
  return new Map(Object.entries(parsed).map(([key, item]) => [untagged(key, level), untagged(item, level + 1)]));
}
