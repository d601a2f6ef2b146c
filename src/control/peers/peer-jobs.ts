/** Jobs that minions publish. Each is a restricted caller, whose rules in `peer` travel with the job. */
import type { MasterSettings } from "../../config/settings.ts";
import { ExactPillarTerms } from "../../content/mine/targets.ts";
import { expandNodegroups, Target, targetOf } from "../../fleet/targets/target.ts";
import type { Context } from "../../flow/context.ts";
import { minionCaller, rulesForMinion } from "../../jobs/access/minion-rules.ts";
import type { Principal } from "../../jobs/access/principal.ts";
import { quoted, Refused } from "../../jobs/access/refused.ts";
import { NO_ROOM } from "../../jobs/from-above.ts";
import { deliveryMs } from "../../link/salt-protocol.ts";
import { Fields } from "../../wire/fields.ts";
import { spliceMap } from "../../wire/msgpack.ts";
import type { Core } from "../core.ts";
import { lowerRelays, ownMinions, ownPath } from "../runners/master/below.ts";
import { lowerMinions } from "../salt/lower-minions.ts";
import { parsedArguments } from "./arguments.ts";

export interface PeerJob {
  /** Undefined if nobody matches. */
  jid: string | undefined;
  minions: string[];
  deadline: number;
}

export class PeerJobs {
  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly core: Core,
  ) {}

  /** Throws a `PeerError` for a job that must not run. */
  async publish(id: string, request: Fields): Promise<PeerJob> {
    const { settings, core } = this;
    const { clock } = this.context.io;
    const caller = this.callerFor(id);
    const fun = request.needText("fun");
    if (caller.rules?.length === 0) throw new Refused("peer has no rules for it");
    if (fun.startsWith("publish") || fun.includes(",")) throw new Refused(`no peer may publish ${quoted(fun)}`);

    const addressed = { tgt: request.needRaw("tgt"), tgt_type: request.text("tgt_type") ?? "glob" };
    const asked = new Fields(spliceMap(Object.entries({ fun, arg: parsedArguments(request), ...addressed })), "a job");
    await this.checkPillarTerms(asked);
    const admitted = await core.access.admit(caller, expandNodegroups(asked, settings.nodegroups));
    // Minions see the id as `__pub_id`, by which x509's signing policies tell who asks.
    const load = new Fields(admitted.rewrite([], { id, ret: request.text("ret") ?? "" }), "a job");

    const lower = await lowerMinions(clock, core, load);
    const timeoutMs = deliveryMs(request.number("timeout") ?? request.number("tmo") ?? settings.timeout);
    const deadline = clock.steady() + timeoutMs;
    const terms = { timeout_ms: timeoutMs, gather_ms: deliveryMs(settings.gather_job_timeout) };
    const published = await core.publisher.publish({ jid: core.newJid(), load, deadline, terms }, lower);
    if (published.outcome === "full") throw new Error(`a peer's job was refused: ${NO_ROOM}`);
    if (published.outcome !== "published") return { jid: undefined, minions: [], deadline };
    return { jid: published.jid, minions: published.everyone(), deadline };
  }

  /** Throws unless this minion published the job, and did so here: another master may have a minion of that id. */
  async checkOwner(id: string, jid: string): Promise<void> {
    const { store, access } = this.core;
    const beganHere = async () => (await store.job(jid))?.asked === 0 && (await store.forecastsOf(jid)).length > 0;
    if ((await access.owns(this.callerFor(id), jid)) && (await beganHere())) return;
    throw new Refused(`it has published no job ${quoted(jid)}`);
  }

  /** The returns so far, or with `until` as many as come in time. */
  async returns(jid: string, until?: PeerJob): Promise<Map<string, Fields>> {
    const { io, life, budget } = this.context;
    const returns = new Map<string, Fields>();
    const awaited = new Set(until?.minions);
    const leftMs = () =>
      awaited.size > 0 && !life.stopping ? Math.max(0, (until?.deadline ?? 0) - io.clock.steady()) : 0;
    for (let [cursor, bytes, more] = [0, 0, true]; more || leftMs() > 0; ) {
      const progress = await this.core.source.follow(jid, cursor, more ? 0 : leftMs());
      if (!progress) throw new Error(`job ${jid} is no longer in the store`);
      for (const { minion, body } of progress.returns) {
        returns.set(minion, new Fields(body, "a return"));
        awaited.delete(minion);
        bytes += body.length;
      }
      if (bytes > budget.messageBytesMax)
        throw new Error("the returns of a peer's job exceed what brine.memory allows");
      ({ cursor, more } = progress);
    }
    return returns;
  }

  private callerFor(id: string): Principal {
    return minionCaller(id, rulesForMinion(this.settings.peer, id));
  }

  /** A pattern for pillar must reach nobody whom its plain text would not. Only this master's minions can be tried. */
  private async checkPillarTerms(asked: Fields): Promise<void> {
    const { core } = this;
    if (asked.text("tgt_type") === "nodegroup") return;
    const job = expandNodegroups(asked, this.settings.nodegroups);
    const terms = new ExactPillarTerms();
    const exact = new Target(job, terms);
    if (!terms.narrowed) return;
    if (lowerRelays(core).length === 0) {
      const minions = ownMinions(core, ownPath(core));
      const loose = await core.matcher.withData(targetOf(job), minions);
      const { sure, likely } = await core.matcher.withData(exact, minions);
      // One that cannot be judged here would judge the pattern itself.
      const reached = new Set([...loose.sure, ...loose.likely, ...loose.untold]);
      if (reached.isSubsetOf(new Set([...sure, ...likely]))) return;
    }
    throw new Refused("a peer must match pillar exactly, with no pattern");
  }
}
