/** What the steps of one minion's pillar share, within the thread that renders. */
import type { Dict, Value } from "../../python/value.ts";
import { RenderFailure } from "../jinja/failures.ts";
import { readSource } from "../render/sources.ts";
import type { Roots } from "./environments.ts";
import type { PillarTree } from "./tree.ts";

export interface Compilation {
  roots: Roots;
  tree: PillarTree;
  render(path: string, saltenv: string, sls: string, variables?: Map<string, Value>): Value;
  /** By the site's strategy. As in Salt, the result may share parts with `later`, and either may be changed. */
  merge(earlier: Dict, later: Dict): Dict;
  /**
   * Rethrows what ends the whole compilation, as any failure does if there is a Salt to hand it to. Otherwise it gives
   * the entry for `_errors`, which begins with `what`.
   */
  failed(what: string, error: unknown): string;
}

/** Gives a failure that has no place the file at `path`, and the first line there that holds `text`. */
export function placed<Result>(path: string, text: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof RenderFailure) || error.file !== undefined) throw error;
    const lines = (readSource(path) ?? "").split("\n");
    throw error.at(path, lines.findIndex((line) => line.includes(text)) + 1 || undefined);
  }
}
