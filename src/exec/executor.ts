/** Runs a minion's jobs. A job is on disk before it starts, and one from an earlier run is never started again. */
import { ENTRY_BYTES } from "../flow/budget.ts";
import type { Context } from "../flow/context.ts";
import { sleep } from "../io/timing.ts";
import { type Job, toPublish, withoutAlias } from "../jobs/job.ts";
import { messageOf } from "../observe/message.ts";
import { isFullPage, type Publish, type Store } from "../store/store.ts";
import { formatStamp } from "../wire/events.ts";
import { Fields } from "../wire/fields.ts";
import { pack, packMap, unpack } from "../wire/msgpack.ts";
import { type CallContext, callFunction, failure, type Outcome } from "./functions.ts";
import { isTargeted, type Minion } from "./match.ts";

const PAGE = { items: 100, bytes: 1024 * 1024 };
const RETRY_MS = 500;
/** A return carries these from its job. */
const ECHOED = { fun: "fun", fun_args: "arg", user: "user", master_id: "master_id", metadata: "metadata" };

export class Executor {
  private readonly running = new Map<string, Fields>();
  private readonly stopping = new AbortController();

  private constructor(
    private readonly context: Context,
    private readonly store: Store,
    private readonly minion: Minion,
    private started: number,
  ) {
    const { life } = context;
    const starting = life.pump("starting jobs", () => this.startPage());
    life.whenStopped(store.watch("publishes", () => starting.wake()));
    life.whenStopping(() => this.stopping.abort());
    life.drainUntil(() => starting.idle && this.running.size === 0);
  }

  static async start(context: Context, store: Store, minion: Minion): Promise<Executor> {
    return new Executor(context, store, minion, await store.lastPublish());
  }

  /** Says whether there was room. A job for others needs none. */
  async take(job: Job): Promise<boolean> {
    if (!isTargeted(job.load, this.minion)) return true;
    // However often it comes, and with whatever targets, it is one job here.
    return (await this.store.addPublish({ ...toPublish(job), target: "" })).outcome !== "full";
  }

  private async startPage(): Promise<boolean> {
    const { io, budget, warnings } = this.context;
    const quota = budget.quotas.requests;
    const page = await this.store.publishesAfter(this.started, 0, PAGE);
    for (const publish of page) {
      if (quota.full) await new Promise<void>((resume) => quota.whenRoom(resume));
      this.started = publish.seq;
      if (publish.deadline > io.clock.steady()) void this.run(publish);
      else warnings.add("jobs expired before they could start", { jid: publish.jid });
    }
    return isFullPage(page, PAGE);
  }

  private async run({ jid, load }: Publish): Promise<void> {
    const { io, budget, life } = this.context;
    const job = new Fields(load, "a job");
    let held = 0;
    const hold = (bytes: number): void => {
      held += bytes;
      budget.quotas.requests.take(bytes);
    };
    hold(load.length + ENTRY_BYTES);
    this.running.set(jid, job);

    const body = await this.call(jid, job)
      .then((outcome) => this.returnOf(job, outcome))
      .catch((error) => this.failureOf(job, messageOf(error)));
    hold(body.length);
    while (!life.stopped.aborted && !(await this.save(jid, body))) await sleep(io.clock, RETRY_MS, life.stopped);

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

  /** For a list of functions, each field of the outcome is a map by function. */
  private async call(ownJid: string, job: Fields): Promise<Outcome | Record<"return" | "retcode" | "success", object>> {
    const context: CallContext = {
      processes: this.context.io.processes,
      ...this.minion,
      outputBytesMax: this.context.budget.messageBytesMax >> 1,
      signal: this.stopping.signal,
      runningJob: (jid) => {
        const running =
          this.running.get(jid) ?? this.running.entries().find(([each]) => withoutAlias(each) === jid)?.[1];
        return running && this.describe(jid, running);
      },
      runningJobs: () => [...this.running].filter(([jid]) => jid !== ownJid).map((each) => this.describe(...each)),
      cachedReturn: (jid) => this.cachedReturn(jid),
    };
    const [fun, args] = [job.value("fun"), job.value("arg") as unknown[]];
    if (!Array.isArray(fun)) return callFunction(String(fun), args, context);
    const outcomes: [string, Outcome][] = [];
    for (const [index, name] of fun.map(String).entries()) {
      outcomes.push([name, await callFunction(name, [args[index] ?? []].flat(), context)]);
    }
    const byFunction = (field: keyof Outcome) =>
      Object.fromEntries(outcomes.map(([name, each]) => [name, each[field]]));
    return { return: byFunction("return"), retcode: byFunction("retcode"), success: byFunction("success") };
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
