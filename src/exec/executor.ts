/** Runs a minion's jobs. A job is on disk before it starts, and one from an earlier run is never started again. */
import { z } from "zod";
import { ENTRY_BYTES } from "../flow/budget.ts";
import type { Context } from "../flow/context.ts";
import { sleep } from "../io/timing.ts";
import { type Job, toPublish, withoutAlias } from "../jobs/job.ts";
import { messageOf } from "../observe/message.ts";
import { isFullPage, type Store } from "../store/store.ts";
import { formatStamp } from "../wire/events.ts";
import type { Fields } from "../wire/fields.ts";
import { pack, packMap, unpack } from "../wire/msgpack.ts";
import { type CallContext, failure } from "./functions.ts";
import { isTargeted, type Minion } from "./match.ts";
import { RunningJob, SavedJob } from "./running-job.ts";

const PAGE = { items: 100, bytes: 1024 * 1024 };
const RETRY_MS = 500;
const ENDING = { pollMs: 10, msMax: 5000 };
/** A return carries these from its job. */
const ECHOED = { fun: "fun", fun_args: "arg", user: "user", master_id: "master_id", metadata: "metadata" };

const HANDOVER = "running jobs";
/** The jobs of this store up to `started` have been started, and those after it have not. */
const HandedOver = z.object({ store: z.string(), started: z.number(), jobs: z.array(SavedJob) });

export class Executor {
  private readonly running = new Map<string, RunningJob>();
  private readonly stopping = new AbortController();

  private constructor(
    private readonly context: Context,
    private readonly store: Store,
    private readonly minion: Minion,
    private started: number,
  ) {
    const { life, handover } = context;
    const starting = life.pump("starting jobs", () => this.startPage());
    life.whenStopped(store.watch("publishes", () => starting.wake()));
    life.whenStopping(() => life.restarting || this.stopping.abort());
    // A restart waits for no job, since one of them may be waiting for the restart.
    life.drainUntil(() => life.restarting || (starting.idle && this.running.size === 0));
    handover.keepLast(HANDOVER, () => {
      const jobs = Array.from(this.running.values(), (job) => job.save());
      const state: z.infer<typeof HandedOver> = { store: store.id, started: this.started, jobs };
      return { state, descriptors: jobs.flatMap(({ command }) => command?.descriptor ?? []) };
    });
    handover.whenAbandoned(() => this.endCommands());
    starting.wake();
  }

  static async start(context: Context, store: Store, minion: Minion): Promise<Executor> {
    const kept = context.handover.kept(HANDOVER, HandedOver);
    const started = kept?.store === store.id ? kept.started : await store.lastPublish();
    const executor = new Executor(context, store, minion, started);
    for (const job of kept?.jobs ?? []) void executor.run(job);
    return executor;
  }

  /** Says whether there was room. A job for others needs none. */
  async take(job: Job): Promise<boolean> {
    if (!isTargeted(job.load, this.minion)) return true;
    // However often it comes, and with whatever targets, it is one job here.
    return (await this.store.addPublish({ ...toPublish(job), target: "" })).outcome !== "full";
  }

  /** One that ignores SIGTERM is killed only if this process is still there. */
  private async endCommands(): Promise<void> {
    const { clock } = this.context.io;
    const limit = clock.steady() + ENDING.msMax;
    this.stopping.abort();
    while (this.running.values().some(({ body }) => !body) && clock.steady() < limit) await sleep(clock, ENDING.pollMs);
  }

  private async startPage(): Promise<boolean> {
    const { io, budget, warnings, life } = this.context;
    const quota = budget.quotas.requests;
    const page = await this.store.publishesAfter(this.started, 0, PAGE);
    for (const publish of page) {
      if (quota.full) await new Promise<void>((resume) => quota.whenRoom(resume));
      if (life.restarting) return false;
      this.started = publish.seq;
      if (publish.deadline > io.clock.steady()) void this.run({ ...publish, outcomes: [] });
      else warnings.add("jobs expired before they could start", { jid: publish.jid });
    }
    return isFullPage(page, PAGE);
  }

  private async run(progress: SavedJob): Promise<void> {
    const { io, budget, life } = this.context;
    const job = new RunningJob(io, progress);
    const { jid, load } = job;
    let held = 0;
    const hold = (bytes: number): void => {
      held += bytes;
      budget.quotas.requests.take(bytes);
    };
    hold(load.packed.length + ENTRY_BYTES);
    this.running.set(jid, job);

    job.body ??= await job
      .call(this.callContext(jid))
      .then((outcome) => this.returnOf(load, outcome))
      .catch((error) => this.failureOf(load, messageOf(error)));
    const { body } = job;
    hold(body.length);
    while (!life.restarting && !life.stopped.aborted && !(await this.save(jid, body))) {
      await sleep(io.clock, RETRY_MS, life.stopped);
    }
    // The next program stores the return, unless it is there already.
    if (life.restarting) return;

    this.running.delete(jid);
    budget.quotas.requests.give(held);
  }

  private returnOf(job: Fields, outcome: object): Buffer {
    const { io, budget } = this.context;
    const copied = Object.entries(ECHOED).flatMap(([name, source]) =>
      job.has(source) ? [[name, job.raw(source)]] : [],
    );
    const body = packMap({ ...outcome, _stamp: formatStamp(io.clock.now()) }, Object.fromEntries(copied));
    if (body.length <= budget.messageBytesMax) return body;
    throw new Error(`the job ran, but its result of ${body.length} bytes is larger than brine.memory allows`);
  }

  private failureOf(job: Fields, cause: string): Buffer {
    return pack({ ...failure(`ERROR: ${cause}`), fun: String(job.value("fun")).slice(0, 1000) });
  }

  private callContext(ownJid: string): Omit<CallContext, "processes"> {
    return {
      ...this.minion,
      outputBytesMax: this.context.budget.messageBytesMax >> 1,
      signal: this.stopping.signal,
      runningJob: (jid) => {
        const running = this.running.get(jid) ?? this.running.values().find((each) => withoutAlias(each.jid) === jid);
        return running && this.describe(jid, running.load);
      },
      runningJobs: () =>
        [...this.running.values()].filter(({ jid }) => jid !== ownJid).map(({ jid, load }) => this.describe(jid, load)),
      cachedReturn: (jid) => this.cachedReturn(jid),
    };
  }

  private describe(jid: string, job: Fields): Record<string, unknown> {
    const fields = ["fun", "arg", "tgt", "tgt_type", "user", "ret"];
    return { jid, pid: this.minion.grains.pid, ...Object.fromEntries(fields.map((key) => [key, job.value(key)])) };
  }

  private async cachedReturn(jid: string): Promise<Record<string, unknown> | string> {
    const [kept] = await this.store.returnsOf(jid, "", PAGE);
    if (!kept) return `No result of job ${jid} is kept on this minion; cache_jobs must be on for that`;
    return { ...(unpack(kept.body) as object), jid, id: this.minion.id };
  }

  private async save(jid: string, body: Buffer): Promise<boolean> {
    let cause = "the store or an outbox is full";
    try {
      const [outcome] = await this.store.addReturns([{ jid, minion: this.minion.id, body }]);
      if (outcome !== "full") return true;
    } catch (error) {
      cause = messageOf(error);
    }
    this.context.warnings.add("could not store a job's result, and will try again", { jid, cause });
    return false;
  }
}
