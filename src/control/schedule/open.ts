/** The master's `schedule`, whose functions are runners. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Bridge } from "../../content/bridge/bridge.ts";
import { keepCurrent } from "../../exec/schedule/almanac.ts";
import { type ScheduledJob, scheduledJobs } from "../../exec/schedule/jobs.ts";
import { Scheduler } from "../../exec/schedule/scheduler.ts";
import type { Context } from "../../flow/context.ts";
import { OWNER } from "../../jobs/access/principal.ts";
import { messageOf } from "../../observe/message.ts";
import { encodeValue } from "../../python/encode.ts";
import { isTruthy } from "../../python/repr.ts";
import { Fields, itemsOf, textOf } from "../../wire/fields.ts";
import { packMap, spliceArray } from "../../wire/msgpack.ts";
import type { Core } from "../core.ts";
import { funArgsOf, jobArguments } from "../runners/call-arguments.ts";
import { checkRunnable, type RunParts, type Runs } from "../runners/inside/runs.ts";

const TASK = "runners.scheduled";

type Parts = RunParts & Pick<Core, "store"> & { runs: Runs };

const hasReturner = ({ schedule_returner }: MasterSettings, { options }: ScheduledJob): boolean =>
  schedule_returner.length > 0 || isTruthy(options.get("returner"));

/** Throws an error with a line for each job that cannot run on this host. */
export function checkSchedule(settings: MasterSettings, bridge: Pick<Bridge, "need" | "available">): void {
  const problems = scheduledJobs(settings.schedule, bridge.available).flatMap((job) => {
    try {
      if (hasReturner(settings, job)) bridge.need("its returner");
      for (const fun of [job.fun, job.standIn ?? job.fun]) checkRunnable(bridge, "runner", fun);
      return [];
    } catch (error) {
      return `schedule.${job.name}: ${messageOf(error)}`;
    }
  });
  if (problems.length > 0) throw new Error(problems.join("\n"));
}

/** Undefined if no job would ever run. */
export async function openSchedule(context: Context, settings: MasterSettings, parts: Parts) {
  const { bridge, runs, events, store, newJid } = parts;
  const jobs = scheduledJobs(settings.schedule, bridge.available);
  if (jobs.length === 0) return undefined;

  async function run(job: ScheduledJob, fun: string): Promise<void> {
    const options = new Fields(encodeValue(job.options), "a scheduled job");
    const arg = jobArguments(itemsOf(options.raw("args") ?? spliceArray([]), "args"), options.fields("kwargs") ?? []);
    const request = { form: "runner", fun, arg, caller: OWNER, user: settings.user } as const;
    const outcome = hasReturner(settings, job) ? undefined : await runs.unannounced(request);
    if (!outcome)
      return check(bridge.run(TASK, packMap({ fun, jid: newJid() }, { job: options.packed }), undefined, job.name));

    const { value, retcode, error } = outcome;
    const [returnJob = true, metadata] = [job.options.get("return_job"), options.raw("metadata")];
    const about = { cmd: "_return", id: settings.schedule_id, fun, jid: returnJob === "nocache" ? returnJob : "req" };
    const result = {
      schedule: options.value("name"),
      retcode: error === undefined ? retcode : 254,
      success: error === undefined,
    };
    const data = packMap(
      { ...about, ...result },
      { fun_args: funArgsOf(arg), return: value, ...(metadata && { metadata }) },
    );
    if (isTruthy(returnJob)) events.fromThisHost({ tag: "__schedule_return", data });
    if (error !== undefined) throw new Error(error);
  }

  const scheduler = await Scheduler.open(context, { store, graceMs: settings.loop_interval * 1000, run }, jobs);
  for (const { memo, result } of bridge.resumed(TASK)) scheduler.adopt(String(memo), check(result));
  return {
    status: () => scheduler.status(),
    start(): void {
      keepCurrent(
        context,
        bridge,
        jobs.flatMap(({ timing }) => timing.pages),
      );
      scheduler.start();
    },
  };
}

/** The task gives the reason if it failed. */
async function check(result: Promise<Buffer>): Promise<void> {
  const error = textOf(await result);
  if (error !== undefined) throw new Error(error);
}
