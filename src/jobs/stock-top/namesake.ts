/** A minion on a relay's host has the relay's id and key. It may sign in to the relay, below it, or anywhere else. */
import { join } from "node:path";
import type { Keys } from "../../fleet/keys.ts";
import type { Subtree } from "../../fleet/tree/subtree.ts";
import type { Files } from "../../io/io.ts";

export interface Host {
  id: string;
  /** The folders of the two config files. */
  minionPki: string;
  masterPki: string;
}

/** A minion pins its master's key at its first sign-in, in a file that a relay does not use. */
export async function whereIsNamesake(
  files: Files,
  { id, minionPki, masterPki }: Host,
  { keys, subtree }: { keys: Keys; subtree: Subtree },
): Promise<"nowhere" | "below" | "elsewhere"> {
  const keyIn = async (path: string) => (await files.read(path))?.toString().replaceAll(/\s/g, "");
  // It may be there, for all that a file which cannot be read says.
  const pinned = await keyIn(join(minionPki, "minion_master.pub")).catch(() => "");
  const lower = [...subtree.branches().values()].flat();
  if (lower.some((relay) => relay.has(id))) return "below";
  if (pinned === undefined) return keys.has(id) ? "below" : "nowhere";
  const own = keys.has(id) && (await keyIn(join(masterPki, "master.pub")).catch(() => undefined));
  return pinned === own ? "below" : "elsewhere";
}
