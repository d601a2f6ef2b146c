/** Runs any runner or wheel function inside the master: Brine's own where there is one, and else the site's Salt's. */
import type { MasterSettings } from "../../../config/settings.ts";
import type { Bridge } from "../../../content/bridge/bridge.ts";
import type { Context } from "../../../flow/context.ts";
import { Busy, quoted, Refused } from "../../../jobs/access/refused.ts";
import { messageOf } from "../../../observe/message.ts";
import { packMap } from "../../../wire/msgpack.ts";
import type { Core } from "../../core.ts";
import { funArgsOf } from "../call-arguments.ts";
import { failure, runBridged } from "./bridged.ts";
import { builtIn, runBuiltIn, type Served } from "./built-in.ts";
import { type Outcome, type Run, type RunRequest, runTag } from "./run.ts";

const RUNNING_MAX = 1000;

export type RunParts = Pick<Core, "access" | "bus" | "events" | "newJid"> & Served & { bridge: Bridge };

export class Runs {
  private readonly running = new Map<string, { fun: string; user: string }>();

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly parts: RunParts,
  ) {
    const { life, log } = context;
    life.drainUntil(() => this.running.size === 0);
    life.whenStopped(() => {
      for (const [jid, run] of this.running) log.warn({ jid, ...run }, "a runner was cut off by this stop");
    });
  }

  get count(): number {
    return this.running.size;
  }

  /** Throws `Refused` if no rule allows it, and a `BridgeError` if it needs a Salt that this host lacks. */
  check({ form, fun, caller }: Pick<RunRequest, "form" | "fun" | "caller">): void {
    const { access, bridge } = this.parts;
    if (!access.mayRun(caller, form, fun)) {
      throw new Refused(`no rule lets ${quoted(caller.name ?? "")} run ${quoted(fun)}`);
    }
    if (!builtIn(form, fun)) bridge.need(`the ${form === "wheel" ? "wheel function" : form} ${quoted(fun)}`);
  }

  /** Throws as `check` does, or `Busy`. Whatever goes wrong later is in the outcome. */
  start(request: RunRequest): Run {
    this.check(request);
    if (this.running.size >= RUNNING_MAX) throw new Busy(`${RUNNING_MAX} runners are already running`);
    const { form, fun, user, jid = this.parts.newJid() } = request;
    this.running.set(jid, { fun, user });
    const done = this.run({ ...request, jid }).finally(() => this.running.delete(jid));
    return { jid, tag: runTag(form, jid), done };
  }

  /** One of Brine's own, with no events. Undefined for any other. */
  unannounced(request: RunRequest): Promise<Outcome> | undefined {
    const runner = builtIn(request.form, request.fun);
    if (!runner) return undefined;
    const { context, settings, parts } = this;
    return runBuiltIn(context, settings, parts, runner, request).catch((error) => failure(messageOf(error)));
  }

  private async run(request: RunRequest & { jid: string }): Promise<Outcome> {
    const { form, fun, user, jid, arg } = request;
    const fire = (suffix: string, more: object = {}, packed: Record<string, Buffer> = {}): void => {
      const data = packMap({ fun: `${form}.${fun}`, jid, user, ...more }, { fun_args: funArgsOf(arg), ...packed });
      this.parts.events.fromThisHost({ tag: `${runTag(form, jid)}/${suffix}`, data });
    };
    const isOwn = builtIn(form, fun) !== undefined;
    if (isOwn) fire("new");
    const outcome = await (this.unannounced(request) ??
      runBridged(this.context.io.clock, this.parts, request).catch((error) => failure(messageOf(error))));
    const { success, retcode, value, error } = outcome;
    if (isOwn || error !== undefined) fire("ret", success ? { success } : { success, retcode }, { return: value });
    return outcome;
  }
}
