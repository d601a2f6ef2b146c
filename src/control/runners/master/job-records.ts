/** A job that began on a relay comes up with its first return, and without its forecasts. That relay has the rest. */
import { z } from "zod";
import type { MasterSettings } from "../../../config/settings.ts";
import type { Context } from "../../../flow/context.ts";
import { absence } from "../../../jobs/absence.ts";
import { retcodeOf } from "../../../jobs/batches/retcode.ts";
import type { StoredReturn } from "../../../store/store.ts";
import { Fields } from "../../../wire/fields.ts";
import { pack } from "../../../wire/msgpack.ts";
import { procedure, serve } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import type { Core } from "../../core.ts";
import { SaltJobs } from "../../salt/salt-jobs.ts";
import { BARE_JOB, JOB, JobRecord, OUTCOMES, RETURNS, Returns } from "../procedures.ts";
import { askEach, mayTell, reportingPaths } from "./below.ts";
import { expectedOf, loadOf } from "./stored-jobs.ts";

const PAGE = { items: 2000, bytes: 1024 * 1024 };
const READERS = ["jobs.lookup_jid", "jobs.list_job", "jobs.print_job"];
const NOBODY = { minions: [], absent: [], unreachable: [] };

/** A relay does not answer for a job that came from above, since another master may have sent it. */
const BEGUN_HERE = procedure("jobs.begun", z.object({ jid: z.string() }), JobRecord.nullable());
const RETURNS_HERE = procedure("jobs.begun.returns", z.object({ jid: z.string(), after: z.string() }), Returns);

export function jobRecordCalls(context: Context, core: Core, settings: MasterSettings): Call[] {
  const { store, questions } = core;
  const saltJobs = new SaltJobs(context, settings);

  /** `whole` says that no relay can add to it. */
  async function storedRecord(jid: string): Promise<{ record: JobRecord; whole: boolean } | undefined> {
    const stored = await store.job(jid);
    const load = stored && (await loadOf(store, stored));
    if (!load) return undefined;
    const expected = await expectedOf(context, core, jid);
    if (expected) return { record: { load, ...expected }, whole: true };
    // `salt-call` and the scheduler make a job whose target is the minion itself.
    const job = new Fields(load, "a job");
    const tgt = job.text("tgt_type") === "glob" ? job.text("tgt") : undefined;
    const whole = tgt !== undefined && (await store.unreturned(jid, [tgt])).length === 0;
    return { record: { load, ...NOBODY, minions: whole ? [tgt] : [] }, whole };
  }

  const beganHere = async (jid: string): Promise<boolean> => (await store.job(jid))?.asked === 0;
  questions.answer(
    serve(BEGUN_HERE, async ({ jid }) => ((await beganHere(jid)) && (await storedRecord(jid))?.record) || null),
  );
  questions.answer(
    serve(RETURNS_HERE, async ({ jid, after }) => ((await beganHere(jid)) ? store.returnsOf(jid, after, PAGE) : [])),
  );

  /** Of a job that ran through a swap, Salt has the record, and the store may have late returns. */
  async function saltsRecord(jid: string): Promise<{ record: JobRecord; whole: boolean } | undefined> {
    const job = (await store.forecastsOf(jid)).length === 0 && (await saltJobs.job(jid));
    if (!job) return undefined;
    const absent = job.minions.map((id): JobRecord["absent"][0] => [id, absence("unknown")]);
    return { record: { ...NOBODY, ...job, absent, isSalts: true }, whole: true };
  }

  async function findJob(jid: string) {
    const here = (await saltsRecord(jid)) ?? (await storedRecord(jid));
    if (here?.whole) return { job: here.record, holder: [], unasked: [] };
    const { answers, unasked } = await askEach(core, reportingPaths(core), BEGUN_HERE, () => ({ jid }));
    const [path, record] = answers.find(([, record]) => record?.minions.length) ?? answers.find(([, has]) => has) ?? [];
    if (!path || !record) return { job: here?.record ?? null, holder: [], unasked };

    const minions = record.minions.filter((id) => mayTell(core, path, id));
    const absent = record.absent.filter(([id]) => mayTell(core, path, id));
    const behind = !here || (await store.unreturned(jid, minions)).length > absent.length;
    const load = here?.record.load ?? record.load;
    const job = { ...record, load, minions, absent };
    // A relay that only passed the job up knows no minions, and the one where it began may be among the silent.
    return { job, holder: behind ? path : [], unasked: minions.length > 0 ? [] : unasked };
  }

  async function readReturns(jid: string, after: string, holder: string[] = []): Promise<StoredReturn[]> {
    const here = await store.returnsOf(jid, after, PAGE);
    // A job of this master's is all here, though a relay or Salt may have another under the same jid.
    if ((await store.forecastsOf(jid)).length > 0) return here;
    if (holder.length === 0) return mergePages([await saltJobs.returns(jid, after, PAGE), here]);
    const held = await questions.ask(holder, RETURNS_HERE, { jid, after });
    return mergePages([held.filter(({ minion }) => mayTell(core, holder, minion)), here]);
  }

  const bareJob = serve(BARE_JOB, async ({ jid }) => {
    const { job, ...rest } = await findJob(jid);
    return { job: job && { ...job, load: pack({}) }, ...rest };
  });
  const outcomes = serve(OUTCOMES, async ({ jid, after, holder }) => {
    const page = await readReturns(jid, after, holder);
    return page.map(({ minion, body }) => ({ minion, body: pack({ success: succeeded(body) }) }));
  });
  const openTo = { runners: READERS, ownJob: true };
  return [
    { ...serve(JOB, ({ jid }) => findJob(jid)), openTo },
    { ...serve(RETURNS, ({ jid, after, holder }) => readReturns(jid, after, holder)), openTo },
    { ...bareJob, openTo: { ...openTo, runners: ["jobs.exit_success"] } },
    { ...outcomes, openTo: { ...openTo, runners: ["jobs.exit_success", "jobs.active"] } },
  ];
}

/** Salt asks only whether the return is empty, which passes a failed state run and fails a quiet command. */
function succeeded(body: Buffer): boolean {
  const result = new Fields(body, "a return");
  const isFalse = (key: string): boolean => result.kind(key) === "bool" && !result.value(key);
  return retcodeOf(result) === 0 && !isFalse("success") && !isFalse("return");
}

/** As the store orders ids. */
const byBytes = (left: string, right: string): number => Buffer.compare(Buffer.from(left), Buffer.from(right));

/** It ends where the first of them does, since that one may have more. Of two returns the later page's counts. */
export function mergePages(pages: StoredReturn[][]): StoredReturn[] {
  const [end = ""] = pages.flatMap((page) => page.at(-1)?.minion ?? []).sort(byBytes);
  const merged = new Map(pages.flat().map((stored) => [stored.minion, stored]));
  return [...merged.values()]
    .filter(({ minion }) => byBytes(minion, end) <= 0)
    .sort((left, right) => byBytes(left.minion, right.minion));
}
