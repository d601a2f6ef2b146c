import type { Fields } from "../wire/fields.ts";
import { compileGlob } from "../wire/glob.ts";

export interface Target {
  matches(id: string): boolean;
  /** For a list, which need not be tried on every key. */
  ids?: ReadonlySet<string>;
}

/** Undefined for a type that Brine cannot match, which stock minions then judge for themselves. */
export function targetOf(job: Fields): Target | undefined {
  const type = job.text("tgt_type") ?? "glob";
  const text = job.text("tgt");
  if (type === "glob" && text !== undefined) return { matches: compileGlob(text) };
  if (type !== "list") return undefined;
  const listed = text?.split(",") ?? job.value("tgt");
  if (!Array.isArray(listed)) return undefined;
  const ids = new Set(listed.filter((id) => typeof id !== "object" || id instanceof Buffer).map(String));
  return { matches: (id) => ids.has(id), ids };
}

export function matchingKeys(target: Target, keys: { has(id: string): boolean; ids(): MapIterator<string> }) {
  return target.ids ? target.ids.values().filter((id) => keys.has(id)) : keys.ids().filter(target.matches);
}
