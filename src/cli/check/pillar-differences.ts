/** Says where two pillars differ, by the paths of keys alone: values may be secrets. */
import { repr, str } from "../../python/repr.ts";
import type { Value } from "../../python/value.ts";

const kindOf = (value: Value): string =>
  value instanceof Map ? "map" : Array.isArray(value) ? "list" : value === null ? "null" : typeof value;

export function* differences(brine: Value, salt: Value, path: string[] = []): Generator<string> {
  const here = path.join(":") || "the top level";
  if (brine instanceof Map && salt instanceof Map) {
    for (const key of new Set([...brine.keys(), ...salt.keys()])) {
      const [ours, theirs, inner] = [brine.get(key), salt.get(key), [...path, str(key)]];
      if (ours !== undefined && theirs !== undefined) yield* differences(ours, theirs, inner);
      else yield `${inner.join(":")} (only in ${ours === undefined ? "Salt" : "Brine"})`;
    }
    const shared = (one: Map<Value, Value>, other: Map<Value, Value>) => [
      ...one.keys().filter((key) => other.has(key)),
    ];
    if (repr(shared(brine, salt)) !== repr(shared(salt, brine))) yield `${here} (key order)`;
  } else if (Array.isArray(brine) && Array.isArray(salt)) {
    if (brine.length !== salt.length) yield `${here} (length)`;
    else
      for (const [index, item] of brine.entries()) yield* differences(item, salt[index] ?? null, [...path, `${index}`]);
  } else if (repr(brine) !== repr(salt)) {
    yield `${here} (${kindOf(brine) === kindOf(salt) ? "value" : "type"})`;
  }
}
