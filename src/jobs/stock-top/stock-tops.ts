import type { SyndicSettings } from "../../config/settings.ts";
import type { Keys } from "../../fleet/keys.ts";
import type { Matcher } from "../../fleet/targets/matcher.ts";
import { targetOf } from "../../fleet/targets/target.ts";
import type { Subtree } from "../../fleet/tree/subtree.ts";
import type { Context } from "../../flow/context.ts";
import type { Job } from "../job.ts";
import type { Publisher } from "../publisher.ts";
import { type Brief, Briefs } from "./briefs.ts";
import { Escort, type EscortParts, type Start } from "./escort.ts";
import type { FollowerParts } from "./follower.ts";
import { SavedTop } from "./handed-over.ts";
import { whereIsNamesake } from "./namesake.ts";
import { isListed, questionIn, timeoutMsOf } from "./questions.ts";
import { StockTop } from "./stock-top.ts";

export interface StockTopsParts extends FollowerParts {
  publisher: Publisher;
  matcher: Matcher;
  keys: Keys;
  subtree: Subtree;
}

/** What a relay does beyond relaying, so that the `salt` command of a stock master above it ends well. */
export class StockTops {
  private readonly tops = new Map<string, StockTop>();
  private readonly briefs: Briefs;
  private readonly escortParts: EscortParts;

  private constructor(
    private readonly context: Context,
    { master, uplink }: SyndicSettings,
    private readonly parts: StockTopsParts,
  ) {
    const host = {
      id: uplink.id,
      minionPki: uplink.pki_dir,
      masterPki: master.pki_dir,
      pidfile: uplink.minion_pidfile,
    };
    this.briefs = new Briefs(context, parts.store);
    this.escortParts = {
      ...parts,
      relay: uplink.id,
      timers: master,
      whereIsNamesake: () => whereIsNamesake(context.io.files, host, parts),
    };
    context.life.whenStopped(() => {
      for (const { escorts } of this.tops.values()) for (const escort of escorts.all) escort.stop();
    });
  }

  /** Takes up the jobs that the last run left open. */
  static async start(context: Context, settings: SyndicSettings, parts: StockTopsParts): Promise<StockTops> {
    const tops = new StockTops(context, settings, parts);
    const briefs = await tops.briefs.load();
    for (const { name } of settings.uplink.masters) tops.takeOver(name);
    for (const brief of briefs) if (!tops.isEscorted(brief)) tops.escort(brief, "resumed");
    return tops;
  }

  spokesmanTo(master: string): StockTop {
    const create = () => new StockTop(this.context, this.escortParts.relay, ({ brief }) => this.briefs.remove(brief));
    return this.tops.getOrInsertComputed(master, create);
  }

  /** Takes a job from any master above, and says whether there was room. Only a Brine master's has a position. */
  async take(job: Job): Promise<boolean> {
    const { jid, load, upstream: master } = job;
    const publish = () => this.parts.publisher.publish(job);
    if (job.position || master === undefined) return (await publish()).outcome !== "full";

    const top = this.spokesmanTo(master);
    const timeoutMs = timeoutMsOf(load, this.escortParts.timers.timeout);
    const question = questionIn(jid, load);
    if (question) {
      await Promise.all(top.escorts.of(question.about).map(({ informed }) => informed));
      for (const escort of top.escorts.of(question.about)) escort.asked(question, timeoutMs);
      return (await publish()).outcome !== "full";
    }

    const startedAt = this.context.io.clock.steady();
    const aim = { fun: load.text("fun") ?? "", listed: isListed(load), match: await this.matchOwnId(job) };
    top.arriving = jid;
    try {
      const published = await publish();
      if (published.outcome !== "published") return published.outcome !== "full";
      const { forecast, repeat } = published;
      const brief = { ...aim, master, jid, localJid: published.jid, target: forecast.target, startedAt, timeoutMs };
      if (this.isEscorted(brief)) return true;
      this.briefs.add(brief);
      this.escort(brief, { forecast: repeat ? undefined : forecast });
      return true;
    } finally {
      top.arriving = undefined;
    }
  }

  /** Goes on where the last program was with this master, and leaves the same to the next. */
  private takeOver(master: string): void {
    const { handover } = this.context;
    const name = `stock top ${master} of store ${this.parts.store.id}`;
    handover.keep(name, () => this.tops.get(master)?.save());
    const kept = handover.kept(name, SavedTop);
    if (!kept) return;
    this.spokesmanTo(master).restore(kept.remarks);
    for (const saved of kept.escorts) {
      this.briefs.add(saved.brief);
      this.escort(saved.brief, { saved });
    }
  }

  private isEscorted({ master, jid, target }: Brief): boolean {
    return this.spokesmanTo(master)
      .escorts.of(jid)
      .some(({ brief }) => brief.target === target);
  }

  private escort(brief: Brief, start: Start): void {
    const top = this.spokesmanTo(brief.master);
    top.escorts.add(new Escort(this.context, this.escortParts, top, brief, start));
  }

  /** A stock master expects every key for which it has no data to tell. */
  private async matchOwnId({ load }: Job): Promise<Brief["match"]> {
    const { relay } = this.escortParts;
    const own = { path: [], has: (id: string) => id === relay, ids: () => [relay] };
    const { sure, untold } = await this.parts.matcher.byId(targetOf(load), own);
    if (sure.length > 0) return "sure";
    return untold.length > 0 ? "untold" : "no";
  }
}
