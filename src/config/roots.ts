/** `file_roots` and `pillar_roots`: folders by environment. Neither moves under `root_dir`. */
import { resolve } from "node:path";
import { z } from "zod";
import { expandGlob, isGlob } from "./disk.ts";
import type { Reader } from "./reader.ts";
import { path } from "./values.ts";

/** Salt reads a lone path here as no folders at all, so it is neither served nor passed over in silence. */
const folders = z.array(path, 'a list of folders, each after "- "').nullable();
const roots = z.record(z.string(), folders, "a mapping from environments to lists of folders");

function readRoots(config: Reader, setting: string, base: string[]): Record<string, string[]> {
  const expand = (folder: string) => (isGlob(folder) ? expandGlob(resolve(folder), config.mistakes) : resolve(folder));
  const written = Object.entries(config.get(setting, roots.default({ base })));
  return Object.fromEntries(written.map(([saltenv, entries]) => [saltenv, (entries ?? []).flatMap(expand)]));
}

export const readFileRoots = (config: Reader) => readRoots(config, "file_roots", ["/srv/salt", "/srv/spm/salt"]);

/** The order of environments decides whose pillar wins, and an object would put one called `2024` first. */
export function readPillarRoots(config: Reader): ReadonlyMap<string, string[]> {
  const entries = Object.entries(readRoots(config, "pillar_roots", ["/srv/pillar", "/srv/spm/pillar"]));
  const written = entries.length > 1 ? [...config.mapping("pillar_roots").keys()] : [];
  return new Map(entries.sort(([a], [b]) => written.indexOf(a) - written.indexOf(b)));
}
