import { join } from "node:path";
import { RenderFailure } from "../../../src/content/jinja/failures.ts";
import { Binary, spell, type Value } from "../../../src/python/value.ts";
import type { Release } from "../../support/releases.ts";
import { stockProgram } from "../../support/stock.ts";
import { Reference } from "../../wire/reference.ts";

export type Outcome = { value: unknown } | { failure: string };

export const startStock = (release: Release): Reference =>
  new Reference([stockProgram(release, "python"), join(import.meta.dir, "stock-reference.py")]);

/** Shows types, the order of keys, and which lists and dicts are one object. */
function describe(value: Value, seen: Map<Value, number>): unknown {
  if (value instanceof Map || Array.isArray(value)) {
    if (seen.has(value)) return `*${seen.get(value)}`;
    seen.set(value, seen.size);
    if (Array.isArray(value)) return value.map((item) => describe(item, seen));
    return { dict: [...value].map(([key, item]) => [describe(key, seen), describe(item, seen)]) };
  }
  if (typeof value === "number") {
    return Number.isNaN(value)
      ? "float nan"
      : `float ${Buffer.from(Float64Array.of(value).buffer).reverse().toString("hex")}`;
  }
  if (value instanceof Binary) return `bytes ${value.bytes.toString("hex")}`;
  const type = value === null ? "NoneType" : { boolean: "bool", bigint: "int", string: "str" }[typeof value as string];
  return `${type} ${spell(value)}`;
}

/** Anything but a `RenderFailure` is a bug, and is thrown. */
export function attempt(work: () => Value): Outcome {
  try {
    return { value: describe(work(), new Map()) };
  } catch (error) {
    if (error instanceof RenderFailure) return { failure: error.message };
    throw error;
  }
}

export function verdict(ours: Outcome, stock: Outcome | undefined): "same" | "both fail" | "declined" | "DIFFERENT" {
  if ("failure" in ours) return stock && "failure" in stock ? "both fail" : "declined";
  return Bun.deepEquals(ours, stock, true) ? "same" : "DIFFERENT";
}
