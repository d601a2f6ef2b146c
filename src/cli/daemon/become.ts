/** A master that root has started goes on as its `user`, under the same pid. */
import { lchownSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import type { Account } from "../../config/settings.ts";
import { replaceProgram } from "../../io/program.ts";
import { isToldToStop } from "./succession.ts";

/** Returns only if the daemon has been told to stop meanwhile. */
export async function become(account: Account, executable: string, stop: Promise<void>): Promise<void> {
  if (await isToldToStop(stop)) return;
  for (const [folder, mode] of account.missingFolders) {
    mkdirSync(dirname(folder), { recursive: true, mode: 0o755 });
    mkdirSync(folder, { mode });
    lchownSync(folder, account.uid, account.gid);
  }
  replaceProgram(executable, account.env, account.launcher);
}
