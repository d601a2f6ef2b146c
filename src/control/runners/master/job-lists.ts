import { z } from "zod";
import type { MasterSettings } from "../../../config/settings.ts";
import type { Context } from "../../../flow/context.ts";
import { isProbe } from "../../../jobs/inquiry/probes.ts";
import type { Store } from "../../../store/store.ts";
import { procedure, serve } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import type { Core } from "../../core.ts";
import { SaltJobs } from "../../salt/salt-jobs.ts";
import { mapIn } from "../packed-map.ts";
import { JOBS, JOBS_BELOW, ListedJobs } from "../procedures.ts";
import { askEach, forRunners, reportingPaths } from "./below.ts";
import { loadOf } from "./stored-jobs.ts";

const PAGE = { items: 1000, bytes: 1024 * 1024 };
const NEWEST = Number.MAX_SAFE_INTEGER;
/** A job that has no return yet is a recent one, so a relay looks no further back than this. */
const PAGES_SEARCHED = 10;

const UNANSWERED_HERE = procedure("jobs.unanswered", z.object({}), ListedJobs);

async function unanswered(store: Store): Promise<ListedJobs> {
  const found: ListedJobs = [];
  let [before, bytes] = [NEWEST, 0];
  for (let pages = 0; pages < PAGES_SEARCHED && bytes < PAGE.bytes && before > 0; pages++) {
    const page = await store.jobsBefore(before, PAGE);
    for (const { jid, load, asked, answered } of page) {
      if (!load || asked || answered || isProbe(jid)) continue;
      found.push({ jid, load });
      bytes += load.length;
    }
    before = page.at(-1)?.seq ?? 0;
  }
  return found;
}

export function jobListCalls(context: Context, core: Core, settings: MasterSettings): Call[] {
  const { store, questions } = core;
  const saltJobs = new SaltJobs(context, settings);
  questions.answer(serve(UNANSWERED_HERE, () => unanswered(store)));

  /** Salt's groups come after the store's jobs, numbered from -1 downwards. */
  async function nextGroup(after: number): Promise<number | null> {
    const later = (await saltJobs.groups()).map((group) => -1 - group).filter((place) => place < after);
    return later.length > 0 ? Math.max(...later) : null;
  }

  const page = serve(JOBS, async ({ before }) => {
    if (before && before < 0) return { jobs: await saltJobs.list(-1 - before), next: await nextGroup(before) };
    const stored = await store.jobsBefore(before ?? NEWEST, PAGE);
    const jobs: ListedJobs = [];
    for (const job of stored) {
      const load = !isProbe(job.jid) && (await loadOf(store, job));
      if (load) jobs.push({ jid: job.jid, load });
    }
    return { jobs, next: stored.at(-1)?.seq ?? (await nextGroup(0)) };
  });

  const below = serve(JOBS_BELOW, async () => {
    const { answers, unasked } = await askEach(core, reportingPaths(core), UNANSWERED_HERE, () => ({}));
    return { jobs: answers.flatMap(([, jobs]) => jobs.filter(({ load }) => mapIn(load))), unasked };
  });

  return [page, below].map((served) => forRunners(["jobs.list_jobs"], served));
}
