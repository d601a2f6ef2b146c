/** The reactor and the schedule. What Salt passes over in them is kept, since commands read these too. */
import { z } from "zod";
import { readId } from "../minion-id.ts";
import type { Reader } from "../reader.ts";
import type { Mapping } from "../tree.ts";
import * as is from "../values.ts";
import { isMinionsSchedule } from "../verdicts/table.ts";

export interface ReactorRule {
  /** A glob. */
  tag: string;
  files: string[];
}

export interface ReactorMap {
  rules: ReactorRule[];
  /** The entries that are no rule, and which Salt skips in silence. */
  skipped: string[];
}

const Rule = z.tuple([z.tuple([z.string(), z.union([z.string(), z.array(z.string())])])]);

export function reactorMapOf(written: unknown): ReactorMap {
  const map: ReactorMap = { rules: [], skipped: [] };
  for (const entry of [written || []].flat()) {
    const [rule] = (Array.isArray(written) && Rule.safeParse(Object.entries(entry ?? {})).data) || [];
    if (rule) map.rules.push({ tag: rule[0], files: [rule[1]].flat() });
    else map.skipped.push(Bun.inspect(entry, { compact: true }));
  }
  return map;
}

/** Text is the path of a file that holds the rules. */
const reactor = z.unknown().transform((value) => (typeof value === "string" && value ? value : reactorMapOf(value)));

/** As Salt names a master. */
function masterId(config: Reader): string {
  return config.has("id") ? readId(config) : `${readId(config)}_master`;
}

function readSchedule(config: Reader): Mapping {
  const schedule = config.mapping("schedule");
  return isMinionsSchedule(Object.fromEntries(schedule)) ? new Map() : schedule;
}

export const readAutomation = (config: Reader) => ({
  ...config.pick({
    reactor: reactor.prefault([]),
    reactor_worker_threads: is.count.default(10),
    reactor_worker_hwm: is.number("a whole number, 0 or more", (value) => value >= 0).default(10_000),
    schedule_returner: is.listOf(is.text).default([]),
  }),
  schedule: readSchedule(config),
  /** For the returns of scheduled jobs. */
  schedule_id: config.mapping("schedule").size > 0 ? masterId(config) : "",
});

/** Under `brine:`. */
export const readOwnAutomation = (brine: Reader) => brine.pick({ reactor_repeats: is.count.default(100) });
