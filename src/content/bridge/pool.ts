/** Workers for short tasks. They start one at a time while tasks wait, and end when they have long been idle. */
import type { BridgeSettings } from "../../config/site/bridge.ts";
import type { Context } from "../../flow/context.ts";
import type { Cancel } from "../../io/io.ts";
import { sleep } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { backoffMs } from "./backoff.ts";
import { BridgeBusy, BridgeError, BridgeStopped } from "./errors.ts";
import { FairQueue, type Queued } from "./fair-queue.ts";
import type { Launcher } from "./launcher.ts";
import { resultOf, type Worker } from "./worker.ts";

const TRIES = 3;
const BACKOFF_MS_MAX = 10_000;
/** A worker is then replaced, in case the site's code leaks. */
const CALLS_MAX = 5000;
const START_MS_MAX = 120_000;
/** Of `brine.memory`, for each kind of task. */
const QUEUE_SHARE = 1 / 32;

export interface AskOptions {
  /** In place of `bridge_timeout_seconds`. */
  timeoutSeconds?: number;
  /** For a task that must not be repeated when its worker hangs or dies. */
  once?: boolean;
}

interface Task extends Queued, PromiseWithResolvers<Buffer> {
  name: string;
  timeoutMs: number;
  triesLeft: number;
  /** Past this, whoever asked has given up, so it is not started again. */
  late: boolean;
}

export class WorkerPool {
  private readonly queue: FairQueue<Task>;
  /** The last to be used is used first, so that the rest can end. */
  private idle: { worker: Worker; cancel: Cancel }[] = [];
  private readonly busy = new Map<Worker, Task>();
  private starting = false;
  private failuresInARow = 0;
  private readonly closing = new AbortController();
  private readonly figures = { salt_version: null as unknown, tasks_done: 0, tasks_failed: 0, workers_lost: 0 };

  constructor(
    private readonly context: Context,
    private readonly settings: BridgeSettings["brine"],
    private readonly launcher: Launcher,
  ) {
    this.queue = new FairQueue(context.budget.bytesMax * QUEUE_SHARE);
    context.life.whenStopped(() => {
      this.closing.abort();
      for (const { cancel } of this.idle.splice(0)) cancel();
      for (const task of this.queue.all) this.dismiss(task, new BridgeStopped());
    });
  }

  get status(): object {
    const workers = [...this.busy.keys(), ...this.idle.map(({ worker }) => worker)].map(({ child }) => child.pid);
    return { workers, busy: this.busy.size, waiting: this.queue.lengths, ...this.figures };
  }

  async ask(name: string, args: Buffer, { timeoutSeconds, once }: AskOptions = {}): Promise<Buffer> {
    const [kind = name] = name.split(".");
    if (this.closing.signal.aborted) throw new BridgeStopped();
    if (!this.queue.hasRoomFor(kind)) throw this.refusal(kind, "too many tasks wait for Salt's workers");
    const timeoutMs = 1000 * (timeoutSeconds ?? this.settings.bridge_timeout_seconds);
    const triesLeft = once ? 1 : TRIES;
    const task: Task = { name, kind, args, timeoutMs, triesLeft, late: false, ...Promise.withResolvers() };
    const cancel = this.context.io.clock.after(Math.max(START_MS_MAX, 2 * timeoutMs), () => {
      task.late = true;
      if (this.queue.remove(task)) task.reject(this.refusal(kind, "a task waited too long for one of Salt's workers"));
    });
    this.queue.push(task);
    this.dispatch();
    try {
      const result = resultOf(await task.promise);
      this.figures.tasks_done++;
      return result;
    } catch (error) {
      this.figures.tasks_failed++;
      throw error;
    } finally {
      cancel();
    }
  }

  private refusal(kind: string, message: string): BridgeBusy {
    this.context.warnings.add(message, { kind });
    return new BridgeBusy(message);
  }

  private dismiss(task: Task, error: unknown): void {
    this.queue.remove(task);
    task.reject(error);
  }

  /** No kind takes the last worker, so a backend that hangs holds up only its own. */
  private readonly mayGo = (kind: string): boolean => {
    const held = [...this.busy.values()].filter((task) => task.kind === kind).length;
    return held < Math.max(1, this.settings.bridge_workers - 1);
  };

  private dispatch(): void {
    for (let task = this.queue.next(this.mayGo); task; task = this.queue.next(this.mayGo)) {
      const free = this.idle.pop();
      if (!free) {
        if (!this.starting && this.busy.size < this.settings.bridge_workers) void this.grow();
        return;
      }
      free.cancel();
      this.queue.remove(task);
      void this.perform(free.worker, task);
    }
  }

  private async perform(worker: Worker, task: Task): Promise<void> {
    this.busy.set(worker, task);
    try {
      task.resolve(await worker.call(task.name, task.args, task.timeoutMs));
      this.failuresInARow = 0;
    } catch (error) {
      if (--task.triesLeft > 0 && !task.late && !this.closing.signal.aborted) this.queue.push(task);
      else task.reject(error);
      this.lost(error, task.name);
    }
    this.busy.delete(worker);
    this.rest(worker);
    this.dispatch();
  }

  private rest(worker: Worker): void {
    if (!worker.alive || this.closing.signal.aborted) return;
    if (worker.calls >= CALLS_MAX) return void worker.end();
    const cancel = this.context.io.clock.after(this.settings.bridge_idle_seconds * 1000, () => {
      this.forget(worker);
      void worker.end();
    });
    this.idle.push({ worker, cancel });
  }

  /** False if it was not idle. */
  private forget(worker: Worker): boolean {
    const found = this.idle.find((each) => each.worker === worker);
    found?.cancel();
    this.idle = this.idle.filter((each) => each !== found);
    return found !== undefined;
  }

  private lost(cause: unknown, task?: string): void {
    if (this.closing.signal.aborted) return;
    this.failuresInARow++;
    this.figures.workers_lost++;
    this.context.warnings.add("lost one of Salt's workers", { task, cause: messageOf(cause) });
  }

  private async grow(): Promise<void> {
    const { clock, random } = this.context.io;
    this.starting = true;
    if (this.failuresInARow > 0) {
      await sleep(clock, backoffMs(random, this.failuresInARow, BACKOFF_MS_MAX), this.closing.signal);
    }
    let worker: Worker | undefined;
    try {
      worker = this.launcher.start();
      this.figures.salt_version = unpack(resultOf(await worker.call("worker.version", pack({}), START_MS_MAX)));
      this.enlist(worker);
    } catch (error) {
      void worker?.end();
      this.lost(error);
      this.failWaiting(error, worker?.gaveUp ?? true);
    }
    this.starting = false;
    this.dispatch();
  }

  private enlist(worker: Worker): void {
    void worker.ended.then((cause) => this.forget(worker) && this.lost(cause));
    this.rest(worker);
  }

  /** With no worker at all, a failed start costs each task a try, or all its tries if Salt cannot be loaded. */
  private failWaiting(error: unknown, final: boolean): void {
    if (this.busy.size + this.idle.length > 0) return;
    const failure = error instanceof BridgeError ? error : new BridgeError(messageOf(error));
    for (const task of this.queue.all) if (final || --task.triesLeft <= 0) this.dismiss(task, failure);
  }
}
