import { isTruthy } from "../../../python/repr.ts";
import type { Value } from "../../../python/value.ts";
import { unsupported } from "../failures.ts";
import { spend } from "../limits.ts";
import { classed } from "../releases.ts";
import { itemOf } from "../values/access.ts";
import { unmarked } from "../values/markup.ts";
import { paidFor } from "../values/text.ts";
import { Undefined } from "../values/undefined.ts";

export type Getter = (item: Value) => Value;

function stepOf(part: string): Value {
  if (/^\d{1,100}$/.test(part)) return BigInt(part);
  return /^\p{N}+$/u.test(part) ? unsupported("an attribute made of unusual digits") : part;
}

/** Reads a filter's `attribute`, such as `address.0`, from an item. None means the item itself. */
export function getterOf(attribute: Value, fallback: Value = null): Getter {
  const path = unmarked(attribute);
  const steps = typeof path === "string" ? paidFor(path).split(".").map(stepOf) : path === null ? [] : [path];
  return (item) => {
    spend(steps.length);
    return steps.reduce((value: Value, step) => {
      const found = itemOf(value, step);
      return fallback !== null && found instanceof Undefined ? fallback : found;
    }, item);
  };
}

/** What is compared in a sort, which by default takes no notice of case. */
export function caseRule(caseSensitive: Value): Getter {
  if (isTruthy(caseSensitive)) return (value) => value;
  return (value) => {
    const text = unmarked(value);
    return typeof text === "string" ? paidFor(classed(text).toLowerCase()) : value;
  };
}
