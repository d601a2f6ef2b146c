/** Looking up and storing by a key that a template chose. */
import { keyIn } from "../../../python/equality.ts";
import { type Dict, Opaque, Tuple, type Value } from "../../../python/value.ts";
import { fail, unsupported } from "../failures.ts";
import { checkSize, spend, weigh } from "../limits.ts";
import { changeable } from "../objects.ts";
import { misfit } from "./kinds.ts";
import { unmarked } from "./markup.ts";

export function isHashable(key: Value): boolean {
  if (key instanceof Opaque) return misfit("making a key of", key);
  // A Map would turn the one into 0.0, and take every one of the other for the same.
  if (Object.is(key, -0) || Number.isNaN(key)) unsupported("-0.0 or nan as a key");
  if (!(key instanceof Tuple)) return typeof key !== "object" || key === null;
  weigh(key);
  return key.every(isHashable);
}

/** The form in which the dict holds this key, or would. */
export function heldKey(dict: Dict, given: Value): Value {
  if (typeof given === "string") return given;
  const key = unmarked(given);
  if (!isHashable(key)) fail("a list or dict cannot be a key");
  if (key instanceof Tuple) spend(dict.size * (1 + key.length));
  return keyIn(dict, key);
}

export const lookUp = (dict: Dict, key: Value): Value | undefined => dict.get(heldKey(dict, key));

export function store(dict: Dict, key: Value, value: Value): void {
  if (key instanceof Opaque) misfit("making a key of", key);
  spend(1);
  checkSize(changeable(dict).set(heldKey(dict, key), value).size);
}
