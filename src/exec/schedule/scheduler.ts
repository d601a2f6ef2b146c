/** Runs a schedule's jobs on time, in any role. */
import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import { messageOf } from "../../observe/message.ts";
import type { Store } from "../../store/store.ts";
import type { ScheduledJob } from "./jobs.ts";
import { Timer, TimerState } from "./timer.ts";

const LOOK_MS = 250;
const KEPT_AS = "schedule, 1";
const Kept = z.array(z.tuple([z.string(), TimerState]));
const LAST_RUNS = "last scheduled runs";
const LastRuns = z.object({ version: z.literal(1), at: z.array(z.tuple([z.string(), z.number()])) });

export interface SchedulerParts {
  store: Store;
  /** Salt's `loop_interval`. */
  graceMs: number;
  run(job: ScheduledJob, fun: string): Promise<void>;
}

interface Entry {
  job: ScheduledJob;
  timer: Timer;
  counts: { running: number; runs: number; failed: number; skipped: number };
  lastAt: number;
}

export class Scheduler {
  private constructor(
    private readonly context: Context,
    private readonly parts: SchedulerParts,
    private readonly entries: Entry[],
  ) {}

  /** A restart in place keeps each job's next time, unless the job has changed. */
  static async open(context: Context, parts: SchedulerParts, jobs: ScheduledJob[]): Promise<Scheduler> {
    const { io, handover } = context;
    const text = await parts.store.value(LAST_RUNS);
    const last = text === undefined ? undefined : LastRuns.safeParse(JSON.parse(text));
    if (last?.error) throw new Error(`the store's ${LAST_RUNS} are from a newer Brine`);
    const [lastRuns, kept] = [new Map(last?.data.at), new Map(handover.kept(KEPT_AS, Kept))];
    const options = { graceMs: parts.graceMs, random: () => io.random.fraction() };
    const keyOf = ({ name, digest }: ScheduledJob): string => `${digest} ${name}`;
    const entries = jobs.map((job): Entry => {
      const lastAt = lastRuns.get(job.name) ?? 0;
      const timer = new Timer(
        job.timing,
        { ...options, hasStandIn: job.standIn !== undefined },
        io.clock.now(),
        kept.get(keyOf(job)) ?? lastAt,
      );
      return { job, timer, lastAt, counts: { running: 0, runs: 0, failed: 0, skipped: 0 } };
    });
    handover.keep(KEPT_AS, () => entries.map(({ job, timer }) => [keyOf(job), timer.state]));
    return new Scheduler(context, parts, entries);
  }

  start(): void {
    const { io, life } = this.context;
    life.every(LOOK_MS, () => {
      for (const entry of life.stopping ? [] : this.entries) {
        const turn = entry.timer.look(io.clock.now());
        if (turn) void this.attend(entry, () => this.begin(entry, turn === "run" ? undefined : entry.job.standIn));
      }
    });
  }

  /** Counts a run that went on through a restart in place. */
  adopt(name: string, ended: Promise<unknown>): void {
    const entry = this.entries.find(({ job }) => job.name === name);
    if (entry) void this.attend(entry, () => ended, Number.POSITIVE_INFINITY);
  }

  status(): object {
    const shown = ({ job, counts, timer: { state } }: Entry) => ({
      function: job.fun,
      next: state.due === null ? null : new Date(state.due).toISOString(),
      ...counts,
    });
    return Object.fromEntries(this.entries.map((entry) => [entry.job.name, shown(entry)]));
  }

  private async attend(
    { job, counts }: Entry,
    work: () => Promise<unknown>,
    runningMax = job.runningMax,
  ): Promise<void> {
    const { warnings } = this.context;
    if (counts.running >= runningMax) {
      counts.skipped++;
      return warnings.add("skipped a scheduled job that is still running; see maxrunning", { job: job.name });
    }
    counts.running++;
    counts.runs++;
    await work().catch((error) => {
      counts.failed++;
      warnings.add(`the scheduled job ${job.name} failed`, { cause: messageOf(error) });
    });
    counts.running--;
  }

  /** A set time is noted first, so that a start soon after it does not run the job again. */
  private async begin(entry: Entry, fun = entry.job.fun): Promise<void> {
    if (entry.job.timing.intervalMs === undefined) {
      entry.lastAt = this.context.io.clock.now();
      const at = this.entries.map(({ job, lastAt }) => [job.name, lastAt]);
      await this.parts.store.setValue(LAST_RUNS, JSON.stringify({ version: 1, at }));
    }
    await this.parts.run(entry.job, fun);
  }
}
