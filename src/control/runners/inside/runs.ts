/** Runs any runner or wheel function inside the master: Brine's own where there is one, and else the site's Salt's. */
import type { MasterSettings } from "../../../config/settings.ts";
import type { Bridge } from "../../../content/bridge/bridge.ts";
import type { Context } from "../../../flow/context.ts";
import { Busy, quoted, Refused } from "../../../jobs/access/refused.ts";
import { messageOf } from "../../../observe/message.ts";
import { packMap } from "../../../wire/msgpack.ts";
import type { Core } from "../../core.ts";
import { checkArguments, funArgsOf } from "../call-arguments.ts";
import { BridgedRuns, type Named } from "./bridged.ts";
import { builtIn, runBuiltIn, type Served } from "./built-in.ts";
import { recordRun } from "./record.ts";
import { failure, type Outcome, type Run, type RunRequest, runTag } from "./run.ts";

const RUNNING_MAX = 1000;

export type RunParts = Pick<Core, "access" | "bus" | "events" | "newJid"> & Served & { bridge: Bridge };

/** Throws if nobody could run it on this host. */
export function checkRunnable(bridge: Pick<Bridge, "need">, form: RunRequest["form"], fun: string): void {
  // They talk to Salt's reactor process, and would wait for it in vain.
  if (form === "runner" && fun.startsWith("reactor.")) {
    throw new Refused(`${quoted(fun)} is not supported: rules are in the config, and brine.status lists them`);
  }
  if (!builtIn(form, fun)) bridge.need(`the ${form === "wheel" ? "wheel function" : form} ${quoted(fun)}`);
}

export class Runs {
  /** Salt's runs that went on through a restart in place. */
  readonly resumed: (Run & { request: Named })[];
  private readonly running = new Set<Named>();
  private readonly bridged: BridgedRuns;

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly parts: RunParts,
  ) {
    const { io, life, log } = context;
    this.bridged = new BridgedRuns(io.clock, parts);
    this.resumed = this.bridged.resumed().map(({ request, outcome, cancel }) => {
      return { request, ...this.follow(request, outcome, cancel) };
    });
    const endsHere = ({ form, fun }: Named): boolean => !life.restarting || builtIn(form, fun) !== undefined;
    life.drainUntil(() => !this.running.values().some(endsHere));
    life.whenStopped(() => {
      for (const { jid, fun, user } of this.running.values().filter(endsHere)) {
        log.warn({ jid, fun, user }, "a runner was cut off by this stop");
      }
    });
  }

  /** Throws `Refused` if it is not allowed, and a `BridgeError` if it needs a Salt that this host lacks. */
  check({ form, fun, caller }: Pick<RunRequest, "form" | "fun" | "caller">): void {
    const { access, bridge } = this.parts;
    if (!access.mayRun(caller, form, fun)) {
      throw new Refused(`no rule lets ${quoted(caller.name ?? "")} run ${quoted(fun)}`);
    }
    checkRunnable(bridge, form, fun);
  }

  /** Throws as `check` does, or `Busy`, or for malformed arguments. Whatever goes wrong later is in the outcome. */
  start(asked: RunRequest): Run {
    this.check(asked);
    checkArguments(asked.arg);
    if (this.running.size >= RUNNING_MAX) throw new Busy(`${RUNNING_MAX} runners are already running`);
    const request = { ...asked, jid: asked.jid ?? this.parts.newJid() };
    const cancelled = new AbortController();
    if (builtIn(request.form, request.fun)) this.fire(request, "new");
    const outcome = this.unannounced(request, cancelled.signal) ?? this.bridged.run(request, cancelled.signal);
    return this.follow(request, outcome, () => cancelled.abort());
  }

  /** One of Brine's own, with no events. Undefined for any other. */
  unannounced(request: RunRequest, signal = this.context.life.stopped): Promise<Outcome> | undefined {
    const { context, settings, parts } = this;
    const runner = builtIn(request.form, request.fun);
    return runner && runBuiltIn(context, settings, parts, runner, request, signal).catch(failed);
  }

  private follow(request: Named, outcome: Promise<Outcome>, cancel: () => void): Run {
    const { form, fun, jid } = request;
    this.running.add(request);
    const done = outcome.catch(failed).then(async (ended) => {
      const { success, retcode, value, error } = ended;
      const isUntold = error !== undefined || builtIn(form, fun) !== undefined;
      if (isUntold && request.recorded && !ended.misused) await this.record(request, ended);
      this.running.delete(request);
      if (isUntold) this.fire(request, "ret", success ? { success } : { success, retcode }, { return: value });
      return ended;
    });
    return { jid, tag: runTag(form, jid), done, cancel };
  }

  private async record(request: Named, outcome: Outcome): Promise<void> {
    const { io, warnings } = this.context;
    await recordRun(io.files, this.settings, request, outcome).catch((error) => {
      warnings.add("could not put a runner's result in the job cache", { jid: request.jid, cause: messageOf(error) });
    });
  }

  private fire({ form, fun, user, jid, arg }: Named, suffix: string, more = {}, packed = {}): void {
    const data = packMap({ fun: `${form}.${fun}`, jid, user, ...more }, { fun_args: funArgsOf(arg), ...packed });
    this.parts.events.fromThisHost({ tag: `${runTag(form, jid)}/${suffix}`, data });
  }
}

const failed = (error: unknown): Outcome => failure(messageOf(error));
