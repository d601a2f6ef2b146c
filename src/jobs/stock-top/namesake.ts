/** A minion on a relay's host has the relay's id and key. It may sign in to the relay, below it, or anywhere else. */
import { join } from "node:path";
import type { Keys } from "../../fleet/keys.ts";
import type { Subtree } from "../../fleet/tree/subtree.ts";
import type { Files } from "../../io/io.ts";

export type Whereabouts = "nowhere" | "below" | "elsewhere";

export interface Host {
  id: string;
  /** The `pki_dir` of each config file. */
  minionPki: string;
  masterPki: string;
  pidfile: string | undefined;
}

/**
 * A minion pins its master's key at its first sign-in, in a file that a relay does not use. That tells even of one that
 * is stopped, for which a relay must not answer a ping. One whose config names a `syndic_master` has only its pid file.
 */
export async function whereIsNamesake(
  files: Files,
  { id, minionPki, masterPki, pidfile }: Host,
  { keys, subtree }: { keys: Pick<Keys, "has">; subtree: Pick<Subtree, "branches"> },
): Promise<Whereabouts> {
  if ([...subtree.branches().values()].flat().some((relay) => relay.has(id))) return "below";
  const contentOf = async (path: string) => (await files.read(path))?.toString().replaceAll(/\s/g, "");
  try {
    const pinned = await contentOf(join(minionPki, "minion_master.pub"));
    if (!keys.has(id))
      return pinned !== undefined || (pidfile && (await files.stat(pidfile))) ? "elsewhere" : "nowhere";
    return pinned === undefined || pinned === (await contentOf(join(masterPki, "master.pub"))) ? "below" : "elsewhere";
  } catch {
    // Silence costs only time.
    return "elsewhere";
  }
}
