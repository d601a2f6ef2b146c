/** Salt keeps each minion's public key as a file named by its id. The folder that it is in is its state. */
import { join } from "node:path";
import type { FileKind, Files } from "../io/io.ts";
import { isValidId } from "../wire/names.ts";

export const KEY_STATES = ["accepted", "pending", "rejected", "denied"] as const;
export type KeyState = (typeof KEY_STATES)[number];

/** `salt-key` leaves this in `cachedir` to ask for a new shared key. */
export const DROPFILE = ".dfn";

export const KEY_FOLDERS: Readonly<Record<KeyState, string>> = {
  accepted: "minions",
  pending: "minions_pre",
  rejected: "minions_rejected",
  denied: "minions_denied",
};

export const keyFolder = (pkiDir: string, state: KeyState): string => join(pkiDir, KEY_FOLDERS[state]);

export const isKey = ({ name, kind }: { name: string; kind: FileKind }): boolean =>
  (kind === "file" || kind === "symlink") && isValidId(name);

/** In no particular order. */
export async function listKeys(files: Pick<Files, "list">, pkiDir: string, state: KeyState): Promise<string[]> {
  const entries = (await files.list(keyFolder(pkiDir, state))) ?? [];
  return entries.filter(isKey).map(({ name }) => name);
}
