/** `==`, `<`, `in` and sorting. */
import { equals } from "../../../python/equality.ts";
import { byCodePoint } from "../../../python/spelling.ts";
import { bySize, isNumeric, Tuple, type Value } from "../../../python/value.ts";
import { unsupported } from "../failures.ts";
import { spend, spendOnText, weigh } from "../limits.ts";
import { HostObject } from "../objects.ts";
import type { Comparison } from "../syntax/tree.ts";
import { lookUp } from "./keys.ts";
import { misfit } from "./kinds.ts";
import { unmarked } from "./markup.ts";
import { counted, Lazy } from "./sequences.ts";

export function isEqual(left: Value, right: Value): boolean {
  if (typeof left === "string") spendOnText(left.length);
  else if (left instanceof Object && right instanceof Object) weigh(left);
  return equals(left, right);
}

/** Whether an item of a list is the one that is looked for. */
export function isMatch(item: Value, wanted: Value): boolean {
  // Python's answer depends on whether it is the very same nan.
  if (Number.isNaN(wanted)) unsupported("looking for nan");
  return (typeof item === "object" && item === wanted) || isEqual(item, wanted);
}

/** Among these, Python's `==` is the runtime's `===`. */
export const isTextOrInteger = (value: Value): boolean => typeof value === "string" || typeof value === "bigint";

export function contains(container: Value, wanted: Value): boolean {
  if (container instanceof Map) return lookUp(container, wanted) !== undefined;
  if (Array.isArray(container) && isTextOrInteger(wanted) && container.every(isTextOrInteger)) {
    spendOnText(container.length);
    return container.includes(wanted);
  }
  if (Array.isArray(container) || container instanceof Lazy)
    return counted(container).some((item) => isMatch(item, wanted));
  const [text, part] = [unmarked(container), unmarked(wanted)];
  if (typeof text === "string" && typeof part === "string") {
    spendOnText(text.length);
    return text.includes(part);
  }
  return text instanceof HostObject ? text.contains(wanted) : misfit("'in' on", wanted, container);
}

/** Negative if `first` is the smaller. */
export function order(first: Value, second: Value): number {
  const [left, right] = [unmarked(first), unmarked(second)];
  spend(1);
  if (typeof left === "string" && typeof right === "string") {
    spendOnText(left.length);
    return byCodePoint(left, right);
  }
  if (isNumeric(left) && isNumeric(right)) {
    return Number.isNaN(left) || Number.isNaN(right) ? unsupported("ordering nan") : bySize(left, right);
  }
  if (!Array.isArray(left) || !Array.isArray(right) || left instanceof Tuple !== right instanceof Tuple) {
    return misfit("ordering", left, right);
  }
  spend(Math.min(left.length, right.length));
  const at = left.findIndex((item, index) => index >= right.length || !isMatch(item, right[index] as Value));
  return at < 0 || at >= right.length ? left.length - right.length : order(left[at] as Value, right[at] as Value);
}

export function sorted<Item extends Value>(items: Item[], keyOf: (item: Item) => Value, reverse = false): Item[] {
  const keyed = items.map((item) => ({ item, key: keyOf(item) }));
  return keyed.sort((left, right) => (reverse ? -1 : 1) * order(left.key, right.key)).map(({ item }) => item);
}

export const COMPARISONS: Record<Comparison, (left: Value, right: Value) => boolean> = {
  "==": isEqual,
  "!=": (left, right) => !isEqual(left, right),
  "<": (left, right) => order(left, right) < 0,
  "<=": (left, right) => order(left, right) <= 0,
  ">": (left, right) => order(left, right) > 0,
  ">=": (left, right) => order(left, right) >= 0,
  in: (left, right) => contains(right, left),
  "not in": (left, right) => !contains(right, left),
};
