/** `salt-run` records its own jobs in Salt's job cache, and leaves it to the master to remove them. */
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Files } from "../../io/io.ts";
import { holdsBatch } from "./job-records.ts";

/** So a record outlives its time by a twenty-fourth at most. */
const ROUNDS_PER_LIFETIME = 24;

type CleanerSettings = Pick<MasterSettings, "cachedir" | "keep_jobs_seconds" | "loop_interval">;

export function cleanJobCache({ io, life }: Context, settings: CleanerSettings): void {
  const { cachedir, keep_jobs_seconds: keepSeconds, loop_interval } = settings;
  if (keepSeconds === 0) return;
  const cleaning = life.pump("removing old records from Salt's job cache", async () => {
    const before = io.clock.now() - keepSeconds * 1000;
    for (const group of await foldersIn(io.files, join(cachedir, "jobs"))) {
      for (const job of await foldersIn(io.files, group)) {
        if (life.stopping) return false;
        const made = (await io.files.stat(join(job, "jid"))) ?? (await io.files.stat(job));
        if (made && made.mtimeMs < before && !(await holdsBatch(io.files, job))) await io.files.remove(job);
      }
    }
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
