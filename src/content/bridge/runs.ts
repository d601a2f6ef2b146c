/** Long tasks, each in a process of its own. Those with a memo go on through a restart in place. */
import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import { BridgeBusy, BridgeError, BridgeStopped } from "./errors.ts";
import type { Launcher } from "./launcher.ts";
import { resultOf, type Worker } from "./worker.ts";

const WAITING_MAX = 1000;
/** Of `brine.memory`. */
const QUEUE_SHARE = 1 / 32;
/** The version is in the name, so a program that does not know it closes the lifelines, which ends the processes. */
const KEPT_AS = "bridge-runs-1";

const Bytes = z.instanceof(Buffer);
const Kept = z.array(
  z.object({
    task: z.string(),
    memo: z.unknown(),
    child: z.object({ pid: z.int(), descriptors: z.tuple([z.int(), z.int(), z.int()]) }).nullish(),
    /** Absent once the child has been told to end. With no `reply` either, the run was cut. */
    unparsed: Bytes.nullish(),
    reply: Bytes.nullish(),
  }),
);
type KeptRun = z.infer<typeof Kept>[number];

/** A run that the last program began. */
export interface ResumedRun {
  task: string;
  memo: unknown;
  result: Promise<Buffer>;
  abort(): void;
}

interface Run {
  task: string;
  memo: unknown;
  worker?: Worker;
  reply?: Buffer;
}

const aborted = (): BridgeError => new BridgeError("it was cancelled");

export class Runs {
  private readonly runs = new Set<Run>();
  private readonly waiting = new Set<() => void>();
  private waitingBytes = 0;
  private running = 0;
  private readonly inherited: Map<string, ResumedRun[]>;

  constructor(
    private readonly context: Context,
    private readonly runsMax: number,
    private readonly launcher: Launcher,
  ) {
    const { handover, life } = context;
    this.inherited = Map.groupBy(
      (handover.kept(KEPT_AS, Kept) ?? []).map((kept) => this.resume(kept)),
      ({ task }) => task,
    );
    handover.keepLast(KEPT_AS, () => this.save());
    handover.whenAbandoned(async () => void (await Promise.all([...this.runs].map(({ worker }) => worker?.end()))));
    life.whenStopped(() => {
      for (const { worker, memo } of this.runs) {
        if (life.restarting && memo !== undefined && worker?.alive && worker.child.kept) launcher.spare(worker);
      }
    });
  }

  get status(): object {
    const started = [...this.runs].flatMap(({ task, worker }) => (worker ? [{ task, pid: worker.child.pid }] : []));
    return { runs: started, runs_waiting: this.waiting.size };
  }

  run(task: string, args: Buffer, signal?: AbortSignal, memo?: unknown): Promise<Buffer> {
    const run: Run = { task, memo };
    return this.follow(run, async () => {
      await this.turn(args.length, signal);
      return await this.attend(run, signal, () => {
        if (this.context.life.stopping) throw new BridgeStopped();
        run.worker = this.launcher.start();
        return run.worker.call(task, args);
      });
    });
  }

  resumed(task: string): ResumedRun[] {
    return this.inherited.get(task)?.splice(0) ?? [];
  }

  private resume({ task, memo, child, unparsed, reply }: KeptRun): ResumedRun {
    const run: Run = { task, memo };
    const aborting = new AbortController();
    const result = this.follow(run, async () => {
      if (!child || !unparsed) {
        if (child) void this.launcher.adopt(child).end();
        return reply ?? Promise.reject(new BridgeStopped());
      }
      this.running++;
      return await this.attend(run, aborting.signal, () => {
        run.worker = this.launcher.adopt(child);
        const awaited = run.worker.reply();
        run.worker.receive(unparsed);
        return awaited;
      });
    });
    // It may fail before anybody has asked for it.
    result.catch(() => {});
    return { task, memo, result, abort: () => aborting.abort() };
  }

  /** Once a restart has begun, the outcome of a run with a memo belongs to the next program. */
  private async follow(run: Run, work: () => Promise<Buffer>): Promise<Buffer> {
    this.runs.add(run);
    try {
      run.reply = await work();
      return resultOf(run.reply);
    } finally {
      if (this.context.life.restarting && run.memo !== undefined) await new Promise(() => {});
      this.runs.delete(run);
    }
  }

  /** Resolves with one of the places taken. */
  private async turn(bytes: number, signal: AbortSignal | undefined): Promise<void> {
    if (signal?.aborted) throw aborted();
    if (this.running < this.runsMax) return void this.running++;
    if (this.waiting.size >= WAITING_MAX || this.waitingBytes > this.context.budget.bytesMax * QUEUE_SHARE) {
      const message = "too many long tasks wait for Salt";
      this.context.warnings.add(message);
      throw new BridgeBusy(message);
    }
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const abort = (): void => void (this.waiting.delete(resolve) && reject(aborted()));
    this.waiting.add(resolve);
    this.waitingBytes += bytes;
    signal?.addEventListener("abort", abort);
    await promise.finally(() => {
      this.waitingBytes -= bytes;
      signal?.removeEventListener("abort", abort);
    });
  }

  /** Gives the run's place to the next when it ends. */
  private async attend(run: Run, signal: AbortSignal | undefined, begin: () => Promise<Buffer>): Promise<Buffer> {
    const abort = (): void => void run.worker?.end(aborted());
    signal?.addEventListener("abort", abort);
    try {
      if (signal?.aborted) throw aborted();
      return await begin();
    } finally {
      signal?.removeEventListener("abort", abort);
      void run.worker?.end();
      const [next] = this.waiting;
      if (next && this.waiting.delete(next)) next();
      else this.running--;
    }
  }

  private save(): { state: KeptRun[]; descriptors: number[] } {
    const state = [...this.runs]
      .filter(({ memo }) => memo !== undefined)
      .map(({ task, memo, worker, reply }): KeptRun => {
        const unparsed = worker?.alive ? worker.inbox.bytes : undefined;
        return { task, memo, reply, child: worker?.child.kept, unparsed };
      });
    return { state, descriptors: state.flatMap(({ child }) => child?.descriptors ?? []) };
  }
}
