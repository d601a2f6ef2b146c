import { z } from "zod";
import type { Reader } from "../reader.ts";
import * as is from "../values.ts";

/** Brine's store stands in for these. */
const OWN_JOB_CACHES = ["local_cache", "brine"];

const duration = is.number("a number of seconds above 0, up to a day", (value) => value > 0 && value <= 86_400);
const wholeNumber = is.number("a whole number, 0 or more", (value) => Number.isSafeInteger(value) && value >= 0);
const nameOrNone = z.preprocess((value) => value || undefined, is.name.optional());
const names = z.preprocess((value) => value || [], is.listOf(is.name)).transform((all) => [...new Set(all)]);

/** `place` is its index in the setting, by which a worker finds its options. */
export interface Engine {
  name: string;
  place: number;
}

const engineEntries = z.union(
  [
    z.array(z.union([is.name.transform((name) => ({ [name]: null })), is.mapping])),
    is.mapping.transform((all) => Object.entries(all).map(([name, options]) => ({ [name]: options }))),
  ],
  "a list of engines, each a name or a name with its options",
);

/** Salt's reactor is an engine, but Brine has its own. */
function enginesIn(entries: Record<string, unknown>[]): Engine[] {
  return entries.flatMap((entry, place) => {
    const [name, options] = Object.entries(entry)[0] ?? [];
    const module = is.mapping.safeParse(options).data?.engine_module ?? name;
    return name === undefined || module === "reactor" ? [] : [{ name, place }];
  });
}

export const readBridge = (config: Reader) => ({
  /** Workers get its text, and load that as Salt does. */
  config_file: config.file,
  ...config.pick({
    event_return: names,
    event_return_whitelist: names,
    event_return_blacklist: names,
    event_return_queue: wholeNumber.default(0),
    event_return_queue_max_seconds: is.seconds.default(0),
    master_job_cache: nameOrNone.transform((name) => name ?? "local_cache"),
    ext_job_cache: nameOrNone,
    engines: engineEntries.default([]).transform(enginesIn),
  }),
});

/** Under `brine:`. */
export const readOwnBridge = (brine: Reader) =>
  brine.pick({
    salt_python: is.path.optional(),
    bridge_workers: is.count.default(6),
    bridge_runs: is.count.default(16),
    bridge_timeout_seconds: duration.default(60),
    bridge_idle_seconds: duration.default(600),
  });

export interface BridgeSettings {
  config_file: string;
  brine: ReturnType<typeof readOwnBridge>;
}

/** The `master_job_cache`, if that is a returner of Salt's which must be told of every job. */
export const bridgedJobCache = ({ master_job_cache: name }: { master_job_cache: string }): string | undefined =>
  OWN_JOB_CACHES.includes(name) ? undefined : name;
