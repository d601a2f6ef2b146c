import type { Dict, Value } from "../../python/value.ts";

type Path = Value[];

/**
 * Where one mapping or list stands in several places, as a YAML anchor makes it: each later place, with the first. What
 * is merged or decrypted in one shows in all, and packing would lose that.
 */
export function aliasesIn(root: Dict): [later: Path, first: Path][] {
  const aliases: [Path, Path][] = [];
  const seen = new Map<Value, Path>();
  function walk(container: Dict | Value[], path: Path): void {
    const first = seen.get(container);
    if (first) return void aliases.push([path, first]);
    seen.set(container, path);
    const parts = container instanceof Map ? container : container.map((item, at) => [BigInt(at), item] as const);
    for (const [key, part] of parts) if (part instanceof Map || Array.isArray(part)) walk(part, [...path, key]);
  }
  walk(root, []);
  return aliases;
}
