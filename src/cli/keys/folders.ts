/** This host's keys, straight from `pki_dir`. Its master may be Brine, stock or stopped. */
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import { KeyFiles } from "../../control/keys/key-files.ts";
import { KEY_STATES, type KeyState, listKeys } from "../../fleet/key-folders.ts";
import { files } from "../../io/files.ts";
import { messageOf } from "../../observe/message.ts";
import { compileGlobs } from "../../wire/glob.ts";
import { fireKeyEvents, requestNewSharedKey } from "./announce.ts";
import { HERE, type Key, type KeyGroup, type Place } from "./place.ts";
import { warn } from "./warn.ts";

export async function openFolders(settings: MasterSettings, configDir: string): Promise<Place> {
  const { pki_dir, cachedir, sock_dir, rotate_aes_key } = settings;
  // Empty lists would pass for a master with no minions.
  if (!(await files.stat(pki_dir))) throw new Error(`${pki_dir} does not exist; has a master run with this config?`);
  const keyFiles = new KeyFiles(files, pki_dir);

  const place: Place = {
    ...HERE,
    async find(globs) {
      const matches = compileGlobs(globs);
      const found = (["local", ...KEY_STATES] as const).map(async (group) => {
        return (await namesIn(pki_dir, group)).filter(matches).map((name) => ({ place, group, name, finger: null }));
      });
      return (await Promise.all(found)).flat();
    },
    read: (keys) => Array.fromAsync(keys, async (key) => (await read(key)) ?? null),
    async change(act, keys, { rotate }) {
      const problems = await Array.fromAsync(keys, ({ group, name }) =>
        keyFiles.change(act, group as KeyState, name).then(() => null, messageOf),
      );
      const changed = keys.filter((_key, index) => problems[index] === null).map(({ name }) => name);
      if (changed.length === 0) return problems;
      if (act !== "accept" && (rotate ?? rotate_aes_key)) await requestNewSharedKey(cachedir, configDir);
      await fireKeyEvents(sock_dir, act, changed).catch((error) => warn(`no event was fired: ${messageOf(error)}`));
      return problems;
    },
  };

  async function read({ group, name }: Key): Promise<string | undefined> {
    return group === "local" ? (await files.read(join(pki_dir, name)))?.toString() : keyFiles.read(group, name);
  }
  return place;
}

async function namesIn(pkiDir: string, group: KeyGroup): Promise<string[]> {
  if (group !== "local") return listKeys(files, pkiDir, group);
  const entries = (await files.list(pkiDir)) ?? [];
  return entries.filter(({ name, kind }) => kind !== "directory" && /\.(pem|pub)$/.test(name)).map(({ name }) => name);
}
