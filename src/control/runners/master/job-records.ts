/** A job that began on a relay comes up with its first return, and without its forecasts. That relay has the rest. */
import { z } from "zod";
import type { Context } from "../../../flow/context.ts";
import type { StoredReturn } from "../../../store/store.ts";
import { Fields } from "../../../wire/fields.ts";
import { procedure, serve } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import type { Core } from "../../core.ts";
import { JOB, JobRecord, RETURNS, Returns } from "../procedures.ts";
import { askEach, forRunners, mayTell, reportingPaths } from "./below.ts";
import { expectedOf, loadOf } from "./stored-jobs.ts";

const PAGE = { items: 2000, bytes: 1024 * 1024 };
const READERS = ["lookup_jid", "list_job", "print_job", "exit_success", "active"].map((name) => `jobs.${name}`);
const NOBODY = { minions: [], absent: [], unreachable: [] };

/** A relay does not answer for a job that came from above, since another master may have sent it. */
const BEGUN_HERE = procedure("jobs.begun", z.object({ jid: z.string() }), JobRecord.nullable());
const RETURNS_HERE = procedure("jobs.begun.returns", z.object({ jid: z.string(), after: z.string() }), Returns);

export function jobRecordCalls(context: Context, core: Core): Call[] {
  const { store, questions } = core;

  /** `whole` says that no relay can add to it. */
  async function storedRecord(jid: string): Promise<{ record: JobRecord; whole: boolean } | undefined> {
    const stored = await store.job(jid);
    const load = stored && (await loadOf(store, stored));
    if (!load) return undefined;
    const expected = await expectedOf(context, core, jid);
    if (expected) return { record: { load, ...expected }, whole: true };
    // `salt-call` and the scheduler make a job whose target is the minion itself.
    const tgt = new Fields(load, "a job").text("tgt");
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

  const job = serve(JOB, async ({ jid }) => {
    const here = await storedRecord(jid);
    if (here?.whole) return { job: here.record, holder: [], unasked: [] };
    const { answers, unasked } = await askEach(core, reportingPaths(core), BEGUN_HERE, () => ({ jid }));
    const [path, record] = answers.find(([, record]) => record?.minions.length) ?? answers.find(([, has]) => has) ?? [];
    if (!path || !record) return { job: here?.record ?? null, holder: [], unasked };

    const minions = record.minions.filter((id) => mayTell(core, path, id));
    const absent = record.absent.filter(([id]) => mayTell(core, path, id));
    const behind = !here || (await store.unreturned(jid, minions)).length > absent.length;
    const load = here?.record.load ?? record.load;
    return { job: { ...record, load, minions, absent }, holder: behind ? path : [], unasked: [] };
  });

  const returns = serve(RETURNS, async ({ jid, after, holder = [] }) => {
    const here = await store.returnsOf(jid, after, PAGE);
    if (holder.length === 0) return here;
    const held = await questions.ask(holder, RETURNS_HERE, { jid, after });
    return mergePages([held.filter(({ minion }) => mayTell(core, holder, minion)), here]);
  });

  return [job, returns].map((served) => forRunners(READERS, served));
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
