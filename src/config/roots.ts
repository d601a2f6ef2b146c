/** `file_roots` and `pillar_roots`: folders by environment. Neither moves under `root_dir`. */
import { join, resolve } from "node:path";
import { z } from "zod";
import { expandGlob, isGlob, mayExist } from "./disk.ts";
import type { Reader } from "./reader.ts";
import { name, path } from "./values.ts";

/** Salt reads a lone path here as no folders at all, so it is neither served nor passed over in silence. */
const folders = z.array(path, 'a list of folders, each after "- "').nullable();
const roots = z.record(z.string(), folders, "a mapping from environments to lists of folders");

function readRoots(config: Reader, setting: string, base: string[]): Record<string, string[]> {
  const expand = (folder: string) => (isGlob(folder) ? expandGlob(resolve(folder), config.mistakes) : resolve(folder));
  const written = Object.entries(config.get(setting, roots.default({ base })));
  return Object.fromEntries(written.map(([saltenv, entries]) => [saltenv, (entries ?? []).flatMap(expand)]));
}

export const readFileRoots = (config: Reader) => readRoots(config, "file_roots", ["/srv/salt", "/srv/spm/salt"]);

/** A state that is rendered with an empty pillar can undo a host, so a master with pillar to give must not start. */
export function refusePillar(config: Reader): void {
  const top = config.get("state_top", name.default("top.sls")).replace(/^salt:\/\//, "");
  const tops = Object.values(readRoots(config, "pillar_roots", ["/srv/pillar", "/srv/spm/pillar"]))
    .flat()
    .map((folder) => join(folder, top))
    .flatMap((file) => (file.includes("__env__") ? expandGlob(file.replaceAll("__env__", "*"), []) : [file]));
  for (const file of new Set(tops.filter(mayExist))) {
    config.fail("pillar_roots", `not supported: minions would get none of the pillar that ${file} assigns`);
  }
}
