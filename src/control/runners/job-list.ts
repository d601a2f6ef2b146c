import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import * as is from "../../config/values.ts";
import { Fields, textOf } from "../../wire/fields.ts";
import { compileGlobs } from "../../wire/glob.ts";
import { packMap, spliceMap } from "../../wire/msgpack.ts";
import { names } from "./arguments.ts";
import { itemsAt, metadataOf, stampOf, summaryOf } from "./job-summary.ts";
import { display_progress, ext_source } from "./jobs.ts";
import { mapIn } from "./packed-map.ts";
import { JOBS, JOBS_BELOW, type ListedJobs } from "./procedures.ts";
import { byName, type RunnerClient, runner } from "./runner.ts";

/** A time in the digits of a jid. Jids are in UTC, and so is a time without a zone. */
export function timeAsStamp(text: string): string | undefined {
  const stamp = stampOf(text);
  if (stamp || !/\b\d{4}\b.*\d|\d.*\b\d{4}\b/.test(text)) return stamp;
  const [, before = text, fraction = "", after = ""] = /^(.*:\d\d)\.(\d+)(.*)$/.exec(text) ?? [];
  const whole = (before + after).replace(/(?<=\d)T(?=\d)/, " ");
  const zoned = /:\d\d ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$/i.test(whole);
  const time = new Date(zoned ? whole : `${whole} UTC`);
  if (Number.isNaN(time.getTime())) return undefined;
  return time.toISOString().replaceAll(/\D/g, "").slice(0, 14) + fraction.padEnd(6, "0").slice(0, 6);
}

const time = is.textKind('a time such as "2026-01-31 18:00" or "2026, Jan 31 18:00", or a jid', timeAsStamp).optional();

const PARAMETERS = {
  ext_source,
  outputter: is.name.optional(),
  search_metadata: is.mapping.optional(),
  search_function: names,
  search_target: names,
  start_time: time,
  end_time: time,
  display_progress,
  limit: is.count.default(10_000),
};

type Search = z.output<z.ZodObject<typeof PARAMETERS>>;

function hasMetadata(load: Fields, wanted: Record<string, unknown>): boolean {
  const metadata = mapIn(metadataOf(load));
  return Object.entries(wanted).some(([key, value]) => isDeepStrictEqual(metadata?.value(key), value));
}

/** A function or a target may be a list. */
const textsAt = (load: Fields, field: string): string[] =>
  [load.text(field), ...itemsAt(load, field).map(textOf)].filter((text) => text !== undefined);

function filterFor(search: Search): (jid: string, load: Fields) => boolean {
  const { search_metadata: metadata, start_time: start, end_time: end } = search;
  const matching = (field: string, globs: string[] | undefined) => {
    const matches = globs && compileGlobs(globs);
    return (load: Fields) => !matches || textsAt(load, field).some(matches);
  };
  const [hasFunction, hasTarget] = [matching("fun", search.search_function), matching("tgt", search.search_target)];
  return (jid, load) => {
    const stamp = stampOf(jid);
    if ((start && !(stamp && stamp >= start)) || (end && !(stamp && stamp <= end))) return false;
    return hasFunction(load) && hasTarget(load) && (!metadata || hasMetadata(load, metadata));
  };
}

async function* allJobs(client: RunnerClient): AsyncGenerator<{ jobs: ListedJobs; isSalts: boolean }> {
  const below = await client.call(JOBS_BELOW, {});
  for (const { relay, cause } of below.unasked) client.warn(`could not ask ${relay} for its own jobs: ${cause}`);
  yield { jobs: below.jobs, isSalts: false };
  for (let before: number | null | undefined; before !== null; ) {
    const page: { jobs: ListedJobs; next: number | null } = await client.call(JOBS, { before });
    yield { jobs: page.jobs, isSalts: (before ?? 0) < 0 };
    before = page.next;
  }
}

async function findJobs(client: RunnerClient, search: Search): Promise<[jid: string, summary: Buffer][]> {
  const isWanted = filterFor(search);
  let found = new Map<string, Buffer>();
  let cut = false;
  for await (const { jobs, isSalts } of allJobs(client)) {
    for (const { jid, load } of jobs) {
      const job = new Fields(load, "a job");
      if (!isWanted(jid, job)) continue;
      // This master's own record comes last, and replaces a relay's.
      if (!isSalts && found.size === search.limit && !found.has(jid)) cut = true;
      else found.set(jid, packMap({}, summaryOf(jid, job)));
    }
    if (cut && !isSalts) break;
    // Salt's jobs come in no order, so all are read, and the oldest make room.
    cut ||= found.size > search.limit;
    if (found.size > search.limit) found = new Map([...found].sort(byName).slice(-search.limit));
  }
  if (cut) client.warn(`only the newest ${search.limit} jobs are shown; raise limit, or give an end_time`);
  return [...found].sort(byName);
}

export const listJobs = runner({
  name: "jobs.list_jobs",
  description: "The jobs in the store, and in Salt's job cache",
  parameters: PARAMETERS,
  async run(client, search) {
    return { value: spliceMap(await findJobs(client, search)), out: search.outputter };
  },
});
