/** Settings that mean the same in the master's file and the minion's. */
import { join, resolve } from "node:path";
import type { Reader } from "./reader.ts";
import { number, path, seconds } from "./values.ts";

const DAY_SECONDS = 86_400;

/** Salt moves even an absolute path under `root_dir`, unless it is there already. */
export function rooted(config: Reader, location: string): string {
  const root = resolve(config.get("root_dir", path.default("/")));
  return resolve(location.startsWith(`${root}/`) ? location : join(root, location));
}

/** The older `keep_jobs`, in hours, counts only while the newer setting is at its default. */
export function readKeepJobsSeconds(config: Reader): number {
  const hours = config.get("keep_jobs", number("a number of hours, 0 or more", (value) => value >= 0).default(24));
  const kept = config.get("keep_jobs_seconds", seconds.default(DAY_SECONDS));
  return kept === DAY_SECONDS ? hours * 3600 : kept;
}
