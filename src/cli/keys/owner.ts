import { chown } from "node:fs/promises";
import { files } from "../../io/files.ts";

/** What root makes in a master's folder must belong to the master's user. */
export async function handOver(path: string, folder: string): Promise<void> {
  const owner = process.geteuid?.() === 0 && (await files.stat(folder));
  if (owner) await chown(path, owner.uid, owner.gid).catch(unlessTaken);
}

/** A running master removes some files as soon as it sees them. */
function unlessTaken(error: NodeJS.ErrnoException): void {
  if (error.code !== "ENOENT") throw error;
}
