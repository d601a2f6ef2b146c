import { hasGuests } from "../../config/access.ts";
import type { MasterSettings } from "../../config/settings.ts";
import type { JobCache } from "../../content/bridge/returners/job-cache.ts";
import type { Context } from "../../flow/context.ts";
import { Journal } from "../../jobs/batches/journal.ts";
import type { Job } from "../../jobs/job.ts";
import { mayBeUnsaid, questionIn } from "../../jobs/stock-top/questions.ts";
import { Roster } from "../../jobs/stock-top/roster.ts";
import { messageOf } from "../../observe/message.ts";
import { pack } from "../../wire/msgpack.ts";
import { checkJid } from "../../wire/names.ts";
import type { Core } from "../core.ts";
import { cleanJobCache } from "./job-cache-cleaner.ts";
import { JobRecords } from "./job-records.ts";
import { lowerMinions } from "./lower-minions.ts";
import { type ToolJob, ToolState, WaitingTool } from "./waiting-tool.ts";

const KEPT_AS = "waiting tools";
/** Of the time after which the client would send its job again. */
const SAVING_SHARE = 0.75;

/** `minions` are for the reply. */
export type StockPublished =
  { outcome: "published"; jid: string; minions: string[] } | { outcome: "unmatched" | "full" };

/** Publishes for Salt's own local client, and gives it what it waits for. */
export class StockCallers {
  /** Undefined if every tool finds its job through a returner. */
  private readonly records: JobRecords | undefined;
  private readonly waiting: Roster<WaitingTool>;

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly core: Core,
    /** The `master_job_cache`, if tools look for their jobs in a returner of Salt's. */
    private readonly jobCache: JobCache | undefined,
  ) {
    const readStore = settings.master_job_cache === "brine" && !hasGuests(settings.access);
    this.records = readStore || jobCache ? undefined : new JobRecords(context, settings);
    this.waiting = new Roster(context);
    cleanJobCache(context, settings, () => new Journal(core.store).batches());
    const { life, handover } = context;
    const closeAll = (): void => {
      for (const tool of this.waiting.all) tool.close();
    };
    life.whenStopping(() => (life.restarting ? life.whenStopped(closeAll) : closeAll()));
    handover.keep(KEPT_AS, () => [...this.waiting.all].map((tool) => tool.save()));
    for (const job of handover.kept(KEPT_AS, ToolState.array()) ?? []) this.follow(job);
  }

  /** The job has been admitted. */
  async publish(job: Job): Promise<StockPublished> {
    const { context, core } = this;
    const { clock } = context.io;
    // Only the `salt` command sends a delimiter.
    const fromCommand = job.load.has("delimiter");
    const usualMs = this.settings.timeout * 1000;
    const saidMs = job.terms?.timeout_ms ?? usualMs;
    const timeoutMs = !fromCommand && mayBeUnsaid(saidMs / 1000) ? Math.min(saidMs, usualMs) : saidMs;
    const question = questionIn(checkJid(job.jid), job.load);
    if (question && (this.waiting.of(question.about).length > 0 || question.ids.some((id) => core.relays.has(id)))) {
      for (const tool of this.waiting.of(question.about)) tool.asked(question);
      const asked = await core.publisher.publish(job);
      // A relay is no minion, and without `order_masters` the client would print that none matches.
      return { outcome: "published", jid: asked.outcome === "published" ? asked.jid : job.jid, minions: question.ids };
    }

    const leftMs = job.deadline - clock.steady();
    const lower = await lowerMinions(clock, core, job.load);
    const published = await core.publisher.publish({ ...job, deadline: clock.steady() + leftMs }, lower);
    if (published.outcome !== "published") return published;
    const { jid, forecast, repeat } = published;
    const minions = published.everyone();
    const followed = { jid, target: forecast.target, forecast: repeat ? undefined : forecast };
    const asked = { fun: job.load.text("fun") ?? "", fromCommand, timeoutMs };
    if (!question) this.follow({ ...followed, ...asked, publishedAt: clock.steady(), told: minions });
    // The job is on its way, and a caller that got no reply would send it again.
    const load = job.load.rewrite([], { jid: pack(jid) });
    const recording = this.jobCache?.saveNow(jid, load, minions, SAVING_SHARE * (job.deadline - clock.steady()));
    await (recording ?? this.records?.write(jid, load, minions))?.catch((error) => {
      const message = "could not write the job record that the salt command looks for";
      context.warnings.add(message, { cause: messageOf(error) });
    });
    return { outcome: "published", jid, minions };
  }

  /** A tool that waits has opened the event socket before it publishes. */
  private follow(job: ToolJob): void {
    const { context, settings, core, waiting } = this;
    if (core.bus.readerCount === 0 || (context.life.stopping && !context.life.restarting)) return;
    waiting.add(new WaitingTool(context, settings, core, waiting, job));
  }
}
