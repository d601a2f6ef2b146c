import * as is from "../../config/values.ts";
import { describeReason } from "../../jobs/absence.ts";
import { isProbe } from "../../jobs/inquiry/probes.ts";
import { Fields } from "../../wire/fields.ts";
import { NIL, pack, packMap, spliceArray, spliceMap } from "../../wire/msgpack.ts";
import { unsupported } from "./arguments.ts";
import { canvass } from "./canvass.ts";
import { itemsAt, summaryOf } from "./job-summary.ts";
import { mapIn } from "./packed-map.ts";
import { BARE_JOB, JOB, type JobRecord, OUTCOMES, RETURNS, RUNNING } from "./procedures.ts";
import { byName, type RunnerClient, runner } from "./runner.ts";

export const ext_source = unsupported("Brine has one job store");
/** Taken, and without effect. */
export const display_progress = is.flag.optional();

const RESULT_FIELDS = ["return", "retcode", "success", "out"];

interface Job extends JobRecord {
  returns: Map<string, Fields>;
}

async function readReturns(client: RunnerClient, pages: typeof RETURNS, jid: string, holder: string[] = []) {
  const returns = new Map<string, Fields>();
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page: { minion: string; body: Buffer }[] = await client.call(pages, { jid, after, holder });
    for (const { minion, body } of page) returns.set(minion, new Fields(body, "a return"));
    after = page.at(-1)?.minion;
  }
  return returns;
}

async function readJob(client: RunnerClient, jid: string, record = JOB, pages = RETURNS): Promise<Job> {
  const { job, holder, unasked } = await client.call(record, { jid });
  for (const { relay, cause } of unasked) client.warn(`could not ask ${relay} if the job began there: ${cause}`);
  if (!job) throw new Error(`there is no job ${jid} in the store`);
  for (const relay of job.unreachable) client.warn(`the relay ${relay} was unreachable, and may have more minions`);
  const returns = await readReturns(client, pages, jid, holder);
  const minions = [...new Set([...job.minions, ...returns.keys()])].sort();
  return { ...job, returns, minions, absent: job.absent.filter(([id]) => !returns.has(id)) };
}

function describeJob(jid: string, { load, minions, returns, absent }: Job): Record<string, Buffer> {
  const results = Array.from(returns, ([id, result]): [string, Buffer] => {
    return [id, spliceMap(RESULT_FIELDS.flatMap((key) => (result.has(key) ? [[key, result.needRaw(key)]] : [])))];
  });
  return {
    ...summaryOf(jid, new Fields(load, "a job"), minions),
    Result: spliceMap(results),
    ...(absent.length > 0 && { Absent: spliceMap(absent.map(([id, why]) => [id, pack(describeReason(why))])) }),
  };
}

const lookUp = runner({
  name: "jobs.lookup_jid",
  description: "A job's returns",
  parameters: {
    jid: is.name,
    ext_source,
    returned: is.flag.default(true),
    missing: is.flag.default(false),
    display_progress,
  },
  async run(client, { jid, returned, missing }) {
    const { returns, absent } = await readJob(client, jid);
    const value = spliceMap([
      ...(returned ? [...returns].map(([id, result]) => [id, result.raw("return") ?? NIL] as const) : []),
      ...(missing ? absent.map(([id]) => [id, pack("Minion did not return")] as const) : []),
    ]);
    return {
      value,
      out: returns
        .values()
        .find((result) => result.has("out"))
        ?.text("out"),
    };
  },
});

const listJob = runner({
  name: "jobs.list_job",
  description: "A job, with its minions, their returns, and the reason for each absence",
  parameters: { jid: is.name, ext_source, display_progress },
  run: async (client, { jid }) => ({ value: packMap({ jid }, describeJob(jid, await readJob(client, jid))) }),
});

const printJob = runner({
  name: "jobs.print_job",
  description: "The same as jobs.list_job, under the jid",
  parameters: { jid: is.name, ext_source },
  run: async (client, { jid }) => ({
    value: spliceMap([[jid, packMap({}, describeJob(jid, await readJob(client, jid)))]]),
  }),
});

const exitSuccess = runner({
  name: "jobs.exit_success",
  description: "Whether a job succeeded on each of its minions",
  parameters: { jid: is.name, ext_source },
  async run(client, { jid }) {
    const { minions, returns } = await readJob(client, jid, BARE_JOB, OUTCOMES);
    return { value: spliceMap(minions.map((id) => [id, returns.get(id)?.raw("success") ?? pack(false)])) };
  },
});

const active = runner({
  name: "jobs.active",
  description: "The jobs that minions are running",
  parameters: { display_progress },
  async run(client) {
    const { returns, absent } = await canvass(client, RUNNING);
    if (absent.length > 0) client.warn(`${absent.length} of the minions did not answer, and may be running more`);
    const jobs = new Map<string, { load: Fields; running: Buffer[] }>();
    for (const [minion, result] of [...returns].sort(byName)) {
      for (const load of itemsAt(result, "return").flatMap((item) => mapIn(item) ?? [])) {
        const jid = load.text("jid");
        if (jid === undefined || isProbe(jid) || load.text("fun") === RUNNING.fun) continue;
        const job = jobs.get(jid) ?? { load, running: [] };
        job.running.push(spliceMap([[minion, load.raw("pid") ?? NIL]]));
        jobs.set(jid, job);
      }
    }
    const described: [string, Buffer][] = [];
    for (const [jid, { load, running }] of jobs) {
      const Returned = pack([...(await readReturns(client, OUTCOMES, jid)).keys()]);
      described.push([jid, packMap({}, { ...summaryOf(jid, load), Running: spliceArray(running), Returned })]);
    }
    return { value: spliceMap(described) };
  },
});

export const JOB_RUNNERS = [lookUp, listJob, printJob, exitSuccess, active];
