/** Which folders and which top files count for one request. */
import type { MasterSettings } from "../../config/settings.ts";
import type { PillarRequest } from "./request.ts";

const ANY = "__env__";

export type Roots = ReadonlyMap<string, readonly string[]>;

type Choice = Pick<PillarRequest, "saltenv" | "pillarenv">;
type Settings = Pick<MasterSettings, "pillar_roots" | "saltenv" | "pillar_source_merging_strategy" | "state_top">;

/** `__env__` stands for the environment that is asked for, unless that has folders of its own. */
export function rootsFor({ saltenv, pillarenv }: Choice, settings: Settings): Roots {
  const folders = settings.pillar_roots.get(ANY);
  if (!folders) return settings.pillar_roots;
  const roots = new Map(settings.pillar_roots);
  roots.delete(ANY);
  const environment = pillarenv || (saltenv ?? settings.saltenv) || "base";
  const named = folders.map((folder) => folder.split(ANY).join(environment));
  return roots.has(environment) ? roots : roots.set(environment, named);
}

/** Those whose top files are read, in order. */
export function topEnvironments({ saltenv, pillarenv }: Choice, roots: Roots, settings: Settings): string[] {
  if (pillarenv) return [pillarenv];
  if (settings.pillar_source_merging_strategy === "none") return [saltenv || "base"];
  return [...new Set(["base", ...roots.keys()])];
}

export const topFileName = ({ state_top }: Settings): string => state_top.replace(/^(salt:\/\/)?\/*/, "");
