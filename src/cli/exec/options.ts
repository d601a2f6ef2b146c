/** The flags that say how a job is run, checked. */
import { either } from "../../config/either.ts";
import { LOG_LEVEL_NAMES, logLevelOf } from "../../config/log-level.ts";
import { TIMEOUT_MS_MAX } from "../../link/salt-protocol.ts";
import { UsageError } from "../command.ts";
import type { ExecFlags } from "./flags.ts";

type Name = keyof ExecFlags;

const SAFE_SIZE = "8";

/** Salt ignores one flag of each such pair. */
const CONFLICTS: [Name, Name[]][] = [
  ["async", ["static", "summary", "progress", "doc"]],
  ["progress", ["static", "doc"]],
  ["hide-timeout", ["show-timeout"]],
  ["no-color", ["force-color"]],
  // A job that is kept for later would run outside the window.
  ["ttl", ["batch", "batch-safe-limit"]],
];

const NEEDS: [Name, Name[]][] = [
  ["batch-wait", ["batch", "batch-safe-limit"]],
  ["failhard", ["batch", "batch-safe-limit"]],
  ["batch-safe-size", ["batch-safe-limit"]],
  ["return-config", ["return"]],
  ["return-kwargs", ["return"]],
];

/** How many run at once, out of `total`. */
export type BatchSize = (total: number) => number;

export interface Options {
  timeout: number | undefined;
  ttl: number | undefined;
  subset: number | undefined;
  batch: BatchSize | undefined;
  batchWait: number;
  safe: { limit: number; size: BatchSize } | undefined;
}

export function readOptions(flags: ExecFlags): Options {
  const isGiven = (name: Name): boolean => flags[name] !== undefined && flags[name] !== false;
  for (const [name, others] of CONFLICTS) {
    const other = isGiven(name) && others.find(isGiven);
    if (other) throw new UsageError(`--${name} and --${other} cannot be used together`);
  }
  for (const [name, needed] of NEEDS) {
    if (isGiven(name) && !needed.some(isGiven)) {
      throw new UsageError(`--${name} needs ${either(needed.map((each) => `--${each}`))}`);
    }
  }
  const level = flags["log-level"];
  if (level !== undefined && logLevelOf(level) === undefined) {
    throw new UsageError(`--log-level takes one of ${LOG_LEVEL_NAMES.join(", ")}, not "${level}"`);
  }

  const limit = countIn("--batch-safe-limit", flags["batch-safe-limit"], 0);
  const size = sizeIn("--batch-safe-size", flags["batch-safe-size"] ?? SAFE_SIZE);
  return {
    timeout: secondsIn("--timeout", flags.timeout),
    ttl: secondsIn("--ttl", flags.ttl),
    subset: countIn("--subset", flags.subset, 1),
    batch: flags.batch === undefined ? undefined : sizeIn("--batch", flags.batch),
    batchWait: secondsIn("--batch-wait", flags["batch-wait"]) ?? 0,
    safe: limit ? { limit, size } : undefined,
  };
}

function secondsIn(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^(\d+|\d*\.\d+)$/.test(text) && Number(text) * 1000 <= TIMEOUT_MS_MAX) return Number(text);
  throw new UsageError(`${flag} takes a number of seconds, up to a year, not "${text}"`);
}

function countIn(flag: string, text: string | undefined, least: number): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new UsageError(`${flag} takes a whole number, ${least} or more, not "${text}"`);
}

/** Salt takes the percent sign on either side. */
function sizeIn(flag: string, text: string): BatchSize {
  if (/^\d{1,9}$/.test(text) && Number(text) > 0) return () => Number(text);
  const percent = /^(%[\d.]+|[\d.]+%)$/.test(text) ? Number(text.replace("%", "")) : 0;
  if (percent > 0 && percent <= 100) return (total) => Math.max(1, Math.floor((total * percent) / 100));
  throw new UsageError(`${flag} takes a number of minions above 0, or a share such as 10%, not "${text}"`);
}
