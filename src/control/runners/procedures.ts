/** What runners ask of their master. Each covers the whole tree. */
import { z } from "zod";
import { Explanation, Query } from "../../jobs/job-source.ts";
import { Absence } from "../../link/forecast.ts";
import { procedure } from "../../wire/procedure.ts";

const bytes = z.instanceof(Buffer);
const ids = z.array(z.string());
const jid = z.string();
/** The relays on the way to a master. It is empty for the one that is asked. */
const path = z.array(z.string());
/** Relays that could not be asked, so that the answer may lack something. */
export const Unasked = z.array(z.object({ relay: z.string(), cause: z.string() }));
export type Unasked = z.infer<typeof Unasked>;
const unasked = Unasked;

export const JobRecord = z.object({
  /** The job as it was published, packed: `fun`, `arg`, `tgt`, `tgt_type`, `user` and so on. */
  load: bytes,
  /** Those that were expected to answer, in order. Others may have, such as a stock relay's. */
  minions: ids,
  /** Those of them that have not, and why. */
  absent: z.array(z.tuple([z.string(), Absence])),
  /** Relays behind which more may have matched. */
  unreachable: ids,
  /** Whether the record is in Salt's job cache, which has more fields. */
  isSalts: z.boolean().optional(),
});
export type JobRecord = z.infer<typeof JobRecord>;

/** `holder` is a relay that has returns which have not arrived here. Pass it on to `RETURNS`. */
export const JOB = procedure(
  "jobs.record",
  z.object({ jid }),
  z.object({ job: JobRecord.nullable(), holder: path, unasked }),
);

/** In order of minion id. An empty page is the last. A body is a packed map: `return`, `retcode`, `out` and so on. */
export const Returns = z.array(z.object({ minion: z.string(), body: bytes }));

export const RETURNS = procedure(
  "jobs.returns",
  z.object({ jid, after: z.string(), holder: path.optional() }),
  Returns,
);

/** The same for callers who may not read jobs: a load is empty, and a body has only `success`. */
export const BARE_JOB = { ...JOB, name: "jobs.record.bare" };
export const OUTCOMES = { ...RETURNS, name: "jobs.returns.bare" };

export const ListedJobs = z.array(z.object({ jid, load: bytes }));
export type ListedJobs = z.infer<typeof ListedJobs>;

/**
 * This master's jobs, the newest first. Ask again with `next` as `before`, until it is null. Below zero it leads
 * through the jobs that are only in Salt's job cache, which come in no order.
 */
export const JOBS = procedure(
  "jobs.page",
  z.object({ before: z.number().nullish() }),
  z.object({ jobs: ListedJobs, next: z.number().nullable() }),
);

/** Jobs that began on a relay, and are not known here because nothing has returned yet. */
export const JOBS_BELOW = procedure("jobs.below", z.object({}), z.object({ jobs: ListedJobs, unasked }));

/** It fails for a caller who may not. */
export const MAY_LISTEN = procedure("events.may_listen", z.object({}), z.null());

/** A packed `tgt` and `tgt_type`. */
const target = bytes;

/** The minions that match by their ids or cached data, with the master that owns them. */
export const OWNERS = procedure(
  "fleet.owners",
  z.object({ target }),
  z.object({ owners: z.array(z.object({ path, minions: ids })), unasked }),
);

/** The packed maps of the first few `minions` that have one. It is empty if none has. */
export const Cached = z.array(z.tuple([z.string(), bytes]));

const cached = (kind: string) =>
  procedure(`cache.${kind}`, z.object({ path, minions: ids }), z.object({ page: Cached, unasked }));

export const CACHED = { grains: cached("grains"), pillar: cached("pillar"), mine: cached("mine") };

const seconds = z.number().min(0).max(86_400);
const Progress = z.object({ returns: Returns, forecasts: z.array(bytes), cursor: z.number(), more: z.boolean() });

/** The master runs these jobs in its own right, so whoever may use the runner needs no right to publish. */
const canvass = (fun: string) => ({
  fun,
  /** `unannounced` are known minions that match, behind relays that may not say so. The jid is null if none can match. */
  start: procedure(
    `canvass.${fun}.start`,
    z.object({ target, timeout: seconds, gather_job_timeout: seconds }),
    z.object({ jid: jid.nullable(), unannounced: ids }),
  ),
  follow: procedure(
    `canvass.${fun}.follow`,
    z.object({ jid, cursor: z.number(), wait_ms: z.number().max(30_000) }),
    z.object({ progress: Progress.nullable(), /** Whether the master has just started. */ warming: z.boolean() }),
  ),
  explain: procedure(`canvass.${fun}.explain`, Query, Explanation),
});
export type Canvass = ReturnType<typeof canvass>;

export const PING = canvass("test.ping");
export const VERSION = canvass("test.version");
export const RUNNING = canvass("saltutil.running");
