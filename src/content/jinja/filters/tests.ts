/** What follows `is`. */
import { isNumeric, Opaque, type Value } from "../../../python/value.ts";
import { type Builtin, type Filters, NEEDED, tableOf } from "../builtins.ts";
import { fail, unsupported } from "../failures.ts";
import { hasOnlyCase } from "../methods/text.ts";
import { HostObject } from "../objects.ts";
import type { Comparison } from "../syntax/tree.ts";
import { ARITHMETIC } from "../values/arithmetic.ts";
import { COMPARISONS, contains, isEqual } from "../values/compare.ts";
import { isList, misfit } from "../values/kinds.ts";
import { Markup, unmarked } from "../values/markup.ts";
import { textOf } from "../values/text.ts";
import { Undefined } from "../values/undefined.ts";
import { MATCH_TEST } from "./regex.ts";

export const isText = (value: Value): boolean => typeof unmarked(value) === "string";

function ofKind(kind: Parameters<HostObject["is"]>[0], holds: (data: Value) => boolean): (value: Value) => boolean {
  return (value) => {
    if (value instanceof HostObject) return value.is(kind);
    return value instanceof Opaque ? misfit(`the test '${kind}' on`, value) : holds(value);
  };
}

const hasItems = (data: Value): boolean => typeof data === "string" || data instanceof Object;
export const isIterable = ofKind("iterable", hasItems);

const leaves = (value: Value, divisor: Value, remainder: bigint): boolean =>
  isEqual(ARITHMETIC["%"](value, divisor), remainder);

/** Whether two equal numbers, texts or tuples are one object is up to Python. */
function isSameObject(left: Value, right: Value): boolean {
  const hasIdentity = (value: Value): boolean =>
    value === null || typeof value === "boolean" || isList(value) || value instanceof Map;
  return hasIdentity(left) || hasIdentity(right) ? left === right : unsupported("the test 'sameas' on these values");
}

const COMPARING: [Comparison, ...string[]][] = [
  ["==", "eq", "equalto"],
  ["!=", "ne"],
  ["<", "lt", "lessthan"],
  ["<=", "le"],
  [">", "gt", "greaterthan"],
  [">=", "ge"],
];

const comparisons = COMPARING.flatMap((names) => {
  const compare: Builtin<Value> = (value, [other, ...more], { size }) =>
    other === undefined || more.length + size > 0
      ? fail("a comparison takes one value")
      : COMPARISONS[names[0]](value, other);
  return names.map((name) => [name, compare]);
});

const DECLARED: Filters = {
  ...Object.fromEntries(comparisons),
  defined: [{}, (value) => !(value instanceof Undefined)],
  undefined: [{}, (value) => value instanceof Undefined],
  none: [{}, (value) => value === null],
  true: [{}, (value) => value === true],
  false: [{}, (value) => value === false],
  boolean: [{}, (value) => typeof value === "boolean"],
  integer: [{}, (value) => typeof value === "bigint"],
  float: [{}, (value) => typeof value === "number"],
  number: [{}, isNumeric],
  string: [{}, isText],
  list: [{}, isList],
  mapping: [{}, ofKind("mapping", (data) => data instanceof Map)],
  sequence: [{}, ofKind("sequence", hasItems)],
  iterable: [{}, isIterable],
  callable: [{}, ofKind("callable", () => false)],
  escaped: [{}, (value) => value instanceof Markup || (value instanceof Opaque && misfit("'escaped' on", value))],
  lower: [{}, (value) => hasOnlyCase(textOf(value), "lower")],
  upper: [{}, (value) => hasOnlyCase(textOf(value), "upper")],
  odd: [{}, (value) => leaves(value, 2n, 1n)],
  even: [{}, (value) => leaves(value, 2n, 0n)],
  divisibleby: [{ num: NEEDED }, (value, divisor) => leaves(value, divisor, 0n)],
  sameas: [{ other: NEEDED }, isSameObject],
  in: [{ seq: NEEDED }, (value, container) => contains(container, value)],
  match: MATCH_TEST,
};

export const TESTS = tableOf(DECLARED);
