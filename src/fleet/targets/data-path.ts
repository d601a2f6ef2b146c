/** Follows the keys of an expression such as `roles:0:name` into grains or pillar, as Salt does. */
import { plainScalar } from "../../config/yaml-scalars.ts";
import { Opaque } from "../../python/value.ts";
import type { Effort } from "./effort.ts";
import { Unjudgeable } from "./errors.ts";
import { type Dict, lookUp, type Value } from "./python-values.ts";

const STEPS_PER_KEY = 20;
const INDEX = /^\s*([-+]?\d+(?:_\d+)*)\s*$/;
/** Keys that Salt's YAML reader may make something else of, in ways that are not followed here. */
const INTRICATE = /^.{100}|^[\s'"!&|>%]|^---|^\.\.\.|\s$|#|^[\d_]*_[\d_]*$/s;

/** What Salt looks for in a mapping that lacks the key as text: it reads the key as YAML. */
function secondReading(key: string): Value {
  if (INTRICATE.test(key)) throw new Unjudgeable();
  if (key === "") return key;
  return key === "None" ? null : (plainScalar(key) as Value);
}

/** Whether the key can find nothing but the field of that name. */
export const isPlainKey = (key: string): boolean => !INTRICATE.test(key) && secondReading(key) === key;

function inList(list: Value[], key: string, effort: Effort): Value | undefined {
  // Python also reads the digits of other scripts, and has its own idea of white space.
  if (/[^\P{Nd}0-9]|[\p{Cc}\ufeff]/u.test(key)) throw new Unjudgeable();
  const digits = INDEX.exec(key)?.[1]?.replaceAll("_", "");
  const wanted = digits === undefined ? key : BigInt(digits);
  for (const item of list) {
    const found = item instanceof Map ? lookUp(item, wanted, effort) : undefined;
    if (found !== undefined) return found;
  }
  return digits === undefined ? undefined : list.at(Number(digits));
}

export function follow(data: Dict, keys: readonly string[], effort: Effort): Value | undefined {
  let value: Value | undefined = data;
  for (const key of keys) {
    effort.spend(STEPS_PER_KEY + key.length + (Array.isArray(value) ? value.length * STEPS_PER_KEY : 0));
    if (value instanceof Opaque) throw new Unjudgeable();
    if (Array.isArray(value)) value = inList(value, key, effort);
    else if (value instanceof Map) value = value.has(key) ? value.get(key) : lookUp(value, secondReading(key), effort);
    else return undefined;
  }
  return value;
}
