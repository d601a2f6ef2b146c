import type { Dict, Value } from "../../python/value.ts";

/** What the files of one task have in common. */
export interface Scope {
  /** Without them, their use is declined. */
  grains?: Dict;
  pillar: Dict;
  /** The keys of `opts` that the task knows exactly, such as `id`. */
  opts: ReadonlyMap<string, Value>;
  /** For `salt['match.*']`. `type` is a matcher's name, such as `compound`. */
  matches?(type: string, target: Value, id?: string): boolean;
}

export interface SlsFile {
  path: string;
  saltenv: string;
  /** Empty for a top file or a reaction. */
  sls: string;
  /** The `defaults` of an include, or a reaction's `tag` and `data`. */
  variables?: ReadonlyMap<string, Value>;
  /** The folders in which imports are looked for. Without them, imports are declined. */
  roots?: readonly string[];
  /** Whether an import may be this file. One that may not is passed over. */
  isServed?(root: string, path: string): boolean;
}
