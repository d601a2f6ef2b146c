/** Finds keys in `pki_dir` by state and by glob. */
import { join } from "node:path";
import { type KeyState, keyFolder, listKeys } from "../../fleet/key-folders.ts";
import { files } from "../../io/files.ts";
import { compileGlobs } from "../../wire/glob.ts";
import { byCodePoint } from "../output/python.ts";

/** "local" is the master's own keys. */
export type KeyGroup = KeyState | "local";

export interface Key<Group extends KeyGroup = KeyGroup> {
  group: Group;
  name: string;
  path: string;
}

export const KEY_STATES: readonly KeyState[] = ["accepted", "pending", "rejected", "denied"];

async function namesIn(pkiDir: string, group: KeyGroup): Promise<string[]> {
  if (group !== "local") return listKeys(files, pkiDir, group);
  const entries = (await files.list(pkiDir)) ?? [];
  return entries.filter(({ name, kind }) => kind !== "directory" && /\.(pem|pub)$/.test(name)).map(({ name }) => name);
}

/** `globs` is one glob, or several with commas between. */
export async function findKeys<Group extends KeyGroup>(
  pkiDir: string,
  groups: readonly Group[],
  globs: string,
): Promise<Key<Group>[]> {
  const matches = compileGlobs(globs.split(","));
  const found = groups.map(async (group) => {
    const folder = group === "local" ? pkiDir : keyFolder(pkiDir, group);
    const names = (await namesIn(pkiDir, group)).filter(matches);
    names.sort((left, right) => byCodePoint(left.toLowerCase(), right.toLowerCase()));
    return names.map((name) => ({ group, name, path: join(folder, name) }));
  });
  return (await Promise.all(found)).flat();
}

export async function readKey({ path }: Key): Promise<string> {
  const pem = await files.read(path);
  if (!pem) throw new Error(`${path} has gone, or is a link to nothing`);
  return pem.toString();
}
