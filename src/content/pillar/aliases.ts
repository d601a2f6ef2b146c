import type { Dict, Value } from "../../python/value.ts";

type Path = Value[];

/**
 * Where one mapping stands in several places, as a YAML anchor makes it: each later place, with the first. A merge into
 * one shows in all, and packing would lose that.
 */
export function aliasesIn(root: Dict): [later: Path, first: Path][] {
  const aliases: [Path, Path][] = [];
  const seen = new Map<Dict, Path>();
  function walk(dict: Dict, path: Path): void {
    const first = seen.get(dict);
    if (first) return void aliases.push([path, first]);
    seen.set(dict, path);
    // No merge goes into a list.
    for (const [key, value] of dict) if (value instanceof Map) walk(value, [...path, key]);
  }
  walk(root, []);
  return aliases;
}
