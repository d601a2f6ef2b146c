/** What one rule does about an event: it decides, and then it acts. */
import type { MasterSettings } from "../../config/settings.ts";
import { BridgeBusy } from "../../content/bridge/bridge.ts";
import { LimitExceeded } from "../../content/jinja/failures.ts";
import { RendererBusy } from "../../content/render/renderer.ts";
import type { Context } from "../../flow/context.ts";
import { sleep } from "../../io/timing.ts";
import { OWNER } from "../../jobs/access/principal.ts";
import { NO_ROOM } from "../../jobs/from-above.ts";
import { digestOf } from "../../jobs/job.ts";
import { deliveryMs } from "../../link/salt-protocol.ts";
import { messageOf } from "../../observe/message.ts";
import type { Value } from "../../python/value.ts";
import { StoreError } from "../../store/store.ts";
import type { SaltEvent } from "../../wire/events.ts";
import { Fields } from "../../wire/fields.ts";
import type { Core } from "../core.ts";
import type { Runs } from "../runners/inside/runs.ts";
import { type Action, actionsOf } from "./actions.ts";
import { type Cause, type Lineage, Loop } from "./lineage.ts";
import type { ReactionFiles } from "./reaction-files.ts";

/** The user in the events of its runners. As in Salt, such events set off nothing. */
export const REACTOR_USER = "Reactor";
const RETRY_MS = 200;
/** Nobody waits for its jobs, and those of a master that has just started must outlast its peers' way back. */
const DELIVERY_MS_MIN = 30_000;
/** A file that runs into a limit then leaves the renderer to others for this many times as long as it took. */
const REST = 10;

export interface ReactionParts extends Pick<Core, "access" | "publisher" | "newJid"> {
  runs: Runs;
  files: ReactionFiles;
  lineage: Lineage;
}

export type Decided = Action & { jid: string; cause?: Cause };

/** The minion that sent the event, if the action is a job for it alone. */
function soleTarget(action: Action, { data }: SaltEvent): string | undefined {
  if (action.form !== "local") return undefined;
  const [job, sender] = [new Fields(action.load, "a job"), new Fields(data, "an event's data").text("id")];
  const isByName = ["glob", "list"].includes(job.text("tgt_type") ?? "glob");
  const [target, ...others] = [job.value("tgt")].flat();
  return isByName && others.length === 0 && target === sender ? sender : undefined;
}

export class Reactions {
  readonly counts = { fired: 0, failed: 0, dropped: 0, loops: 0 };
  private readonly running = new Set<Promise<unknown>>();
  private readonly ending = new AbortController();
  private restUntil = 0;

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly parts: ReactionParts,
    private readonly rule: string,
  ) {}

  get ended(): boolean {
    return this.ending.signal.aborted;
  }

  end(): void {
    this.ending.abort();
  }

  /** Resolves once there is room for what it decided, or it has ended. Nothing has been done by then. */
  async decide(event: SaltEvent, written: string[]): Promise<Decided[]> {
    const { lineage, newJid } = this.parts;
    const files: Value[] = [];
    for (const each of written) files.push(...(await this.renderAll(each, event)));
    const parent = lineage.causeOf(event);
    let decided: Decided[] = [];
    try {
      decided = actionsOf(files).map((action) => {
        const digest = digestOf(action.form === "local" ? action.load : action.arg);
        const cause = lineage.extend(
          parent,
          `${this.rule} (${action.id})`,
          digest,
          parent && soleTarget(action, event),
        );
        return { ...action, jid: newJid(), cause };
      });
    } catch (error) {
      if (error instanceof Loop) this.cut(event, error.message, 1);
      else this.fail({ tag: event.tag, file: written.join(", ") }, error);
    }
    const needsRoom = decided.some(({ form }) => form !== "local");
    while (needsRoom && this.running.size >= this.settings.reactor_worker_threads && !this.ended) {
      const freed = new AbortController();
      void Promise.race(this.running).then(() => freed.abort());
      await sleep(this.context.io.clock, 60_000, AbortSignal.any([freed.signal, this.ending.signal]));
    }
    return decided;
  }

  async act(tag: string, decided: Decided[]): Promise<void> {
    if (decided.length > 0) this.counts.fired++;
    for (const action of decided) {
      const { jid, cause, id, fun } = action;
      const about = { tag, id, fun, jid };
      const published = (jid: string): void => cause && this.parts.lineage.note(jid, cause);
      published(jid);
      try {
        if (action.form === "local") await this.publish(action);
        else {
          const { done } = this.parts.runs.start({ ...action, caller: OWNER, user: REACTOR_USER, published });
          const ran = done.then(({ success, error = "it did not succeed; see its ret event" }) => {
            this.running.delete(ran);
            if (!success) this.fail(about, error);
          });
          this.running.add(ran);
        }
      } catch (error) {
        this.fail(about, error);
      }
    }
  }

  cut({ tag }: SaltEvent, loop: string, count: number): void {
    this.counts.loops++;
    this.context.warnings.add("cut a loop of reactions", { rule: this.rule, tag, loop }, count);
  }

  fail(about: object, error: unknown): void {
    this.counts.failed++;
    // Each rule has its own batch of warnings, so that one which fails often hides no other.
    this.context.warnings.add(`a reaction to ${this.rule} failed`, { ...about, cause: messageOf(error) });
  }

  /** As in Salt, a file that cannot be rendered leaves the others to act. */
  private async renderAll(written: string, event: SaltEvent): Promise<Value[]> {
    const failed = (file: string) => (error: unknown) => {
      this.fail({ tag: event.tag, file }, error);
      return [];
    };
    const rendered: Value[] = [];
    for (const file of await this.parts.files.find(written).catch(failed(written))) {
      rendered.push(...(await this.render(file, event).then((value) => [value], failed(file))));
    }
    return rendered;
  }

  private async render(file: string, event: SaltEvent): Promise<Value> {
    const { clock } = this.context.io;
    if (this.restUntil > clock.steady()) await sleep(clock, this.restUntil - clock.steady(), this.ending.signal);
    while (!this.ended) {
      const began = clock.steady();
      try {
        return await this.parts.files.render(file, event);
      } catch (error) {
        if (error instanceof LimitExceeded) this.restUntil = clock.steady() + REST * (clock.steady() - began);
        if (!(error instanceof RendererBusy || error instanceof BridgeBusy)) throw error;
        await sleep(clock, RETRY_MS, this.ending.signal);
      }
    }
    return null;
  }

  /** With its jid chosen, a job is safe to publish again. */
  private async publish({ jid, load: asked, timeout = this.settings.timeout }: Decided & { form: "local" }) {
    const { io, life } = this.context;
    const { access, publisher } = this.parts;
    const named = new Fields(asked, "a job").rewrite([], { user: this.settings.user });
    const load = await access.admit(OWNER, new Fields(named, "a job"));
    const terms = { timeout_ms: deliveryMs(timeout), gather_ms: deliveryMs(this.settings.gather_job_timeout) };
    const withinMs = Math.max(terms.timeout_ms, DELIVERY_MS_MIN);
    for (;;) {
      try {
        const { outcome } = await publisher.publish({
          jid,
          load,
          terms,
          deadline: io.clock.steady() + withinMs,
        });
        if (outcome === "published") return;
        throw new Error(outcome === "full" ? NO_ROOM : "no minion matches its target");
      } catch (error) {
        if (!(error instanceof StoreError) || life.stopping) throw error;
        await sleep(io.clock, RETRY_MS);
      }
    }
  }
}
