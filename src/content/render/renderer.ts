/** The event loop's way to the thread that renders. The thread runs only while there is work, and a while after. */

import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Cancel } from "../../io/io.ts";
import { Thread } from "../../io/thread.ts";
import { messageOf } from "../../observe/message.ts";
import type { Bridge } from "../bridge/bridge.ts";
import { SaltLog } from "../bridge/salt-log.ts";
import { LimitExceeded } from "../jinja/failures.ts";
import type { SiteSalt } from "../jinja/releases.ts";
import { type Job, Lane, trimmed } from "./lane.ts";
import { errorOf, type Reply, type Request } from "./messages.ts";
import type { TaskTable } from "./server.ts";
import { renderSettingsOf } from "./settings.ts";
import type { Tasks } from "./tasks.ts";

const IDLE_MS = 600_000;
/** A task ends itself at its time limit, and can then say where it was. This much later, it is taken to be stuck. */
const GRACE_MS = 5000;
/** The share of `brine.memory` that the waiting tasks of one kind may hold. */
const QUEUE_SHARE = 1 / 8;

/** Too many tasks of this kind are waiting. This one was not begun. */
export class RendererBusy extends Error {}

type Perform<Task extends TaskTable[string]> = (
  args: Parameters<ReturnType<Task>>[0],
) => Promise<ReturnType<ReturnType<Task>>>;

export class Renderer<Table extends TaskTable = Tasks> {
  private readonly thread: Thread<Request, Reply>;
  private readonly lanes: Lane[] = [];
  /** In the order in which the thread does them. */
  private sent: Job[] = [];
  private cancelTimer: Cancel | undefined;
  private isStopped = false;
  private readonly log: SaltLog;
  /** Nothing is sent until it is known. */
  private salt: SiteSalt | undefined;
  private askingSalt: Promise<void> | undefined;

  constructor(
    private readonly context: Pick<Context, "io" | "life" | "log" | "warnings">,
    private readonly settings: MasterSettings,
    private readonly bridge: Pick<Bridge, "available" | "release">,
    worker = new URL("./worker.ts", import.meta.url),
  ) {
    this.thread = new Thread(worker);
    this.log = new SaltLog(context);
    if (!bridge.available) this.salt = "none";
    context.life.whenStopped(() => this.stop());
  }

  /** Starts nothing yet. The function rejects with a `RenderFailure`, with `RendererBusy`, or if the thread died. */
  open<Name extends keyof Table & string>(task: Name, setup: Parameters<Table[Name]>[0]): Perform<Table[Name]> {
    const lane = new Lane(this.lanes.length, task, setup);
    this.lanes.push(lane);
    return (args) => this.add(lane, args) as ReturnType<Perform<Table[Name]>>;
  }

  private async add(lane: Lane, args: unknown): Promise<unknown> {
    if (this.isStopped) throw new Error("the daemon is stopping");
    if (lane.bytes > this.settings.brine.memory * QUEUE_SHARE) {
      this.context.warnings.add("refused to render, since too much is waiting", { task: lane.task });
      throw new RendererBusy(`too many ${lane.task} tasks are waiting to be rendered`);
    }
    const { promise } = lane.add(args);
    if (this.salt === undefined) this.askingSalt ??= this.askSalt();
    else this.begin();
    return await promise;
  }

  private async askSalt(): Promise<void> {
    this.salt = (await this.bridge.release()) ?? "unknown";
    if (!this.isStopped) this.begin();
  }

  private begin(): void {
    const wasIdle = this.sent.length === 0;
    this.send();
    if (wasIdle) this.watch();
  }

  private send(): void {
    for (const lane of this.lanes) for (let job = lane.next(); job; job = lane.next()) void this.perform(job);
  }

  private async perform(job: Job): Promise<void> {
    const { lane } = job;
    const { sent, settings, salt = "unknown" } = this;
    const request: Request = { lane: lane.number, args: trimmed(job.args) };
    if (!lane.isOpen) {
      const seconds = settings.brine.render_seconds;
      request.opening = {
        task: lane.task,
        setup: lane.setup,
        settings: renderSettingsOf(settings),
        seconds,
        salt,
        logLevel: this.context.log.level,
      };
    }
    lane.isOpen = true;
    sent.push(job);
    try {
      const reply = await this.thread.call(request);
      if (sent !== this.sent) return;
      sent.shift();
      lane.done(job, reply.ms);
      this.writeLog(lane, reply);
      if ("failure" in reply) job.reject(errorOf(reply.failure));
      else job.resolve(reply.result);
      this.send();
      this.watch();
    } catch (error) {
      if (sent === this.sent) this.replaceThread(job, new Error(`the render failed: ${messageOf(error)}`));
    }
  }

  /** Of a task that is handed over, Salt logs the messages itself. */
  private writeLog({ task }: Lane, reply: Reply): void {
    const kind = "failure" in reply ? reply.failure.kind : undefined;
    if (!reply.logged || (this.bridge.available && (kind === "Unsupported" || kind === "TemplateError"))) return;
    const { messages, dropped } = reply.logged;
    for (const message of messages) this.log.write({ ...message, logger: `${task} template` });
    if (dropped > 0) this.context.warnings.add("dropped messages of a template that logs too many", { task }, dropped);
  }

  /** Times the task that is being done now, or else the idleness. */
  private watch(): void {
    const { clock } = this.context.io;
    const seconds = this.settings.brine.render_seconds;
    const [job] = this.sent;
    this.cancelTimer?.();
    this.cancelTimer = job
      ? clock.after(seconds * 1000 + GRACE_MS, () => {
          this.replaceThread(job, new LimitExceeded(`the render takes over ${seconds} s`));
        })
      : clock.after(IDLE_MS, () => this.endThread());
  }

  private replaceThread(culprit: Job, error: Error): void {
    this.context.warnings.add("replaced the rendering thread", { task: culprit.lane.task, cause: error.message });
    this.sent.splice(this.sent.indexOf(culprit), 1);
    culprit.lane.done(culprit, Number.POSITIVE_INFINITY);
    culprit.reject(error);
    this.endThread();
    // Not at once: this may be in the middle of `send`.
    queueMicrotask(() => {
      if (this.isStopped) return;
      this.send();
      this.watch();
    });
  }

  private endThread(): void {
    const { sent } = this;
    this.sent = [];
    this.cancelTimer?.();
    this.thread.stop();
    for (const lane of this.lanes) lane.takeBack(sent.filter((job) => job.lane === lane));
  }

  private stop(): void {
    this.isStopped = true;
    this.endThread();
    const error = new Error("the daemon is stopping");
    for (const { waiting } of this.lanes) for (let job = waiting.shift(); job; job = waiting.shift()) job.reject(error);
  }
}
