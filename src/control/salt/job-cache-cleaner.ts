/** `salt-run` records its own jobs in Salt's job cache, and leaves it to the master to remove them. */
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Files } from "../../io/io.ts";
import { messageOf } from "../../observe/message.ts";
import { jobFolder } from "./job-folder.ts";
import { BATCH_FILE } from "./own-folders.ts";

/** So a record outlives its time by a twenty-fourth at most. */
const ROUNDS_PER_LIFETIME = 24;

type CleanerSettings = Pick<MasterSettings, "cachedir" | "hash_type" | "keep_jobs_seconds" | "loop_interval">;

/** `batches` gives those that this master drives or remembers. */
export function cleanJobCache(
  { io, life, warnings }: Context,
  settings: CleanerSettings,
  batches: () => AsyncIterable<{ jid: string }>,
): void {
  const { cachedir, keep_jobs_seconds: keepSeconds, loop_interval } = settings;
  if (keepSeconds === 0) return;

  /** A folder that fails waits for the next round, and holds up no other. */
  async function eachIn(parent: string, visit: (folder: string) => Promise<void>): Promise<void> {
    const warn = (folder: string) => (error: unknown) =>
      warnings.add("could not clean a folder of Salt's job cache", { folder, cause: messageOf(error) });
    for (const folder of (await foldersIn(io.files, parent).catch(warn(parent))) ?? []) {
      if (!life.stopping) await visit(folder).catch(warn(folder));
    }
  }

  const cleaning = life.pump("removing old records from Salt's job cache", async () => {
    const before = io.clock.now() - keepSeconds * 1000;
    const known = new Set<string>();
    for await (const { jid } of batches()) known.add(jobFolder(settings, jid));
    await eachIn(join(cachedir, "jobs"), (group) =>
      eachIn(group, async (job) => {
        if (!known.has(job) && (await isOlder(io.files, job, before))) await io.files.remove(job);
      }),
    );
    return false;
  });
  life.every(Math.max(loop_interval, keepSeconds / ROUNDS_PER_LIFETIME) * 1000, () => cleaning.wake());
  cleaning.wake();
}

/** Links are not followed, so nothing outside the cache is ever removed. */
async function foldersIn(files: Files, folder: string): Promise<string[]> {
  const entries = (await files.list(folder)) ?? [];
  return entries.flatMap(({ name, kind }) => (kind === "directory" ? [join(folder, name)] : []));
}

async function isOlder(files: Files, job: string, before: number): Promise<boolean> {
  const made = (await files.stat(join(job, "jid"))) ?? (await files.stat(job));
  if (!made || made.mtimeMs >= before) return false;
  const batch = await files.stat(join(job, BATCH_FILE));
  return !batch || batch.mtimeMs < before;
}
