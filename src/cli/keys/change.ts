/** Accepts, rejects and deletes keys, after showing which and asking. */
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { MasterSettings } from "../../config/settings.ts";
import { type KeyState, keyFolder } from "../../fleet/key-folders.ts";
import { files } from "../../io/files.ts";
import { PublicKey } from "../../wire/public-key.ts";
import { printError, printLine } from "../output/printer.ts";
import { fireKeyEvents, type KeyAct, requestNewSharedKey } from "./announce.ts";
import { type Key, readKey } from "./selection.ts";
import type { ShowKeys } from "./table.ts";

const DONE = { accept: "accepted", reject: "rejected", delete: "deleted" } as const;

export interface Change {
  act: KeyAct;
  keys: Key<KeyState>[];
  ask: boolean;
  configDir: string;
}

/** Resolves to the exit code. A key that cannot be changed is reported, and does not stop the others. */
export async function changeKeys(
  settings: MasterSettings,
  { act, keys, ask, configDir }: Change,
  show: ShowKeys,
): Promise<number> {
  printLine(`The following keys are going to be ${DONE[act]}:`);
  show(keys);
  if (ask && !(await confirm(act !== "delete"))) return 0;

  const changed: string[] = [];
  for (const key of keys) {
    try {
      await apply(settings.pki_dir, act, key);
      changed.push(key.name);
    } catch (error) {
      warn(`cannot ${act} the key of ${key.name}`, error);
    }
  }
  if (changed.length === 0) return 1;

  if (act !== "accept" && settings.rotate_aes_key) await requestNewSharedKey(settings.cachedir, configDir);
  await fireKeyEvents(settings.sock_dir, act, changed).catch((error) => warn("no event was fired", error));
  for (const id of changed) printLine(`Key for minion ${id} ${DONE[act]}.`);
  return changed.length === keys.length ? 0 : 1;
}

async function apply(pkiDir: string, act: KeyAct, key: Key): Promise<void> {
  if (act === "delete") return files.remove(key.path);
  // It throws for anything with which a minion could not sign in.
  if (act === "accept") new PublicKey(await readKey(key));
  const folder = keyFolder(pkiDir, DONE[act]);
  await files.makeDirectory(folder, 0o750);
  await files.move(key.path, join(folder, key.name));
}

async function confirm(byDefault: boolean): Promise<boolean> {
  process.stdout.write(byDefault ? "Proceed? [n/Y] " : "Proceed? [N/y] ");
  for await (const answer of createInterface({ input: process.stdin })) return answer ? /^y/i.test(answer) : byDefault;
  throw new Error("no answer was given, so no key has changed; --yes skips the question");
}

function warn(what: string, error: unknown): void {
  printError(`brine key: ${what}: ${(error as Error).message}`);
}
