/** Parsed YAML that remembers where each value was written, through every include and merge. */
import { isDeepStrictEqual } from "node:util";
import type { Scalar } from "./yaml-scalars.ts";

export interface Tree {
  file: string;
  /** For a value in a mapping, the line of its key. */
  line: number;
  value: Scalar | Tree[] | Mapping;
  /** A whole float as Python writes it, so that a minion or a key called `2.0` keeps its name. */
  spelling?: string;
}

export type Mapping = Map<string, Tree>;

export function plain({ value }: Tree): unknown {
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, child]) => [key, plain(child)]));
  return Array.isArray(value) ? value.map(plain) : value;
}

/** The deepest part of `tree` that lies on `path`. */
export function descend(tree: Tree, [step, ...rest]: PropertyKey[]): Tree {
  if (step === undefined) return tree;
  const { value } = tree;
  const child = value instanceof Map ? value.get(String(step)) : Array.isArray(value) && value[Number(step)];
  return child ? descend(child, rest) : tree;
}

/** Salt's deep merge: mappings combine, and otherwise the later value wins, unless lists are to be joined. */
export function mergeDeep(earlier: Mapping, later: Mapping, lists: "join" | "replace"): Mapping {
  const merged = new Map(earlier);
  for (const [key, tree] of later) {
    const old = earlier.get(key)?.value;
    let { value } = tree;
    if (old instanceof Map && value instanceof Map) {
      value = mergeDeep(old, value, lists);
    } else if (lists === "join" && Array.isArray(old) && Array.isArray(value)) {
      value = [...old, ...value.filter((item) => !old.some((had) => isDeepStrictEqual(plain(had), plain(item))))];
    }
    merged.set(key, { ...tree, value });
  }
  return merged;
}
