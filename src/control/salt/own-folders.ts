/** A caller can choose the jid of a job that Salt has recorded, so Brine marks its own folders in Salt's job cache. */
import { join } from "node:path";
import type { Files } from "../../io/io.ts";

/** Salt takes any name without a dot in front for a minion's. */
export const MARK = ".brine";
/** Salt 3008 keeps a batch's state there. */
export const BATCH_FILE = ".batch.p";

/** A folder without any of these holds at most the state of a batch that the `salt` command has left to the master. */
const recordsJob = (name: string): boolean => name === ".load.p" || !name.startsWith(".");

/** Makes the folder if need be. False if it holds a job of Salt's, and must be left alone. */
export async function claimFolder(files: Files, folder: string, mode: number): Promise<boolean> {
  const names = (await files.list(folder))?.map(({ name }) => name) ?? [];
  if (names.includes(MARK)) return true;
  if (names.some(recordsJob)) return false;
  await files.makeDirectory(folder, mode);
  await files.write(join(folder, MARK), "", { mode: 0o600 });
  return true;
}

export async function removeOwnFolder(files: Files, folder: string): Promise<void> {
  if (await files.stat(join(folder, MARK))) await files.remove(folder);
}
