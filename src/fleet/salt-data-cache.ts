/** Reads the minion data that a stock master left in its `cachedir`. */
import { join } from "node:path";
import type { Files } from "../io/io.ts";
import { Fields } from "../wire/fields.ts";

/** Far above what is kept, since the older layout has both kinds in one file. */
const FILE_BYTES_MAX = 4 * 1024 * 1024;

export interface CachedData {
  grains: Fields | undefined;
  pillar: Fields | undefined;
}

export async function hasSaltCache(files: Files, cachedir: string): Promise<boolean> {
  const found = await Promise.all(["minions", "grains", "pillar"].map((name) => files.stat(join(cachedir, name))));
  return found.some(Boolean);
}

/** 3008 has a file for each kind, and earlier releases one for both. Throws for a file that is damaged. */
export async function readSaltCache(files: Files, cachedir: string, id: string): Promise<CachedData> {
  const read = async (...path: string[]) => {
    const file = join(cachedir, ...path);
    const stat = await files.stat(file);
    const bytes = stat && stat.size <= FILE_BYTES_MAX ? await files.read(file) : undefined;
    return stat && bytes && { map: new Fields(bytes, file), written: stat.mtimeMs };
  };
  const [both, grains, pillar] = await Promise.all([
    read("minions", id, "data.p"),
    read("grains", `${id}.p`),
    read("pillar", `${id}.p`),
  ]);
  // A master that was upgraded, or taken back, has both layouts.
  if (both && both.written > (grains?.written ?? 0)) {
    return { grains: both.map.fields("grains"), pillar: both.map.fields("pillar") };
  }
  return { grains: grains?.map, pillar: pillar?.map };
}
