/** Sees one job through for a stock tool on this host, which knows only the minions that the reply to it named. */
import { z } from "zod";
import type { MasterSettings } from "../../config/settings.ts";
import type { Audience } from "../../flow/bus.ts";
import type { Context } from "../../flow/context.ts";
import type { Cancel } from "../../io/io.ts";
import { type Followed, Follower, namedIn } from "../../jobs/stock-top/follower.ts";
import { PING, VERSION } from "../../jobs/stock-top/last-word.ts";
import { holdAfterMs, type Question } from "../../jobs/stock-top/questions.ts";
import { absent, announcement, answer, FIND_JOB } from "../../jobs/stock-top/remarks.ts";
import type { Roster } from "../../jobs/stock-top/roster.ts";
import type { News } from "../../jobs/wait.ts";
import type { Core } from "../core.ts";
import { Hold, HoldState } from "./hold.ts";
import { ASKING_ONLY_KEYS, both, COMMANDS, SALT_TOOLS, whisper } from "./whisper.ts";

/** They take no time, and Salt's runners would misread an entry for a relay among their results. */
const NEVER_HELD = [PING, VERSION, FIND_JOB];
/** A client's first question comes this long after its timeout, at the latest. */
const QUESTION_MS_MAX = 2000;

export const ToolState = z.object({
  jid: z.string(),
  target: z.string(),
  fun: z.string(),
  /** Only the `salt` command, and only outside a batch, which would count an absence as an answer. */
  fromCommand: z.boolean(),
  timeoutMs: z.number(),
  /** Steady time. */
  publishedAt: z.number(),
  /** Those that the tool has been told to wait for, and those that it has been told are absent. */
  told: z.array(z.string()),
  toldAbsent: z.array(z.string()).optional(),
  hold: HoldState.optional(),
  last: z.object({ withheld: z.instanceof(Buffer).optional() }).optional(),
});

export type ToolJob = z.infer<typeof ToolState> & Followed;

export class WaitingTool {
  readonly jid: string;
  private readonly follower: Follower;
  private readonly told: Set<string>;
  private readonly toldAbsent: Set<string>;
  private readonly job: Omit<ToolJob, "told">;
  private readonly toHold: Audience;
  private readonly questionDueAt: number;
  private hold: Hold | undefined;
  /** If every relay has a minion of its id in the job, one of those stands in for a hold by being heard of last. */
  private last: { id: string; release(): void } | undefined;
  private cancelTimer: Cancel | undefined;

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly core: Core,
    private readonly roster: Roster<WaitingTool>,
    { told, toldAbsent, hold, last, forecast, ...job }: ToolJob,
  ) {
    const { jid, target, fromCommand, timeoutMs, publishedAt } = job;
    this.jid = jid;
    this.job = job;
    this.told = new Set(told);
    this.toldAbsent = new Set(toldAbsent);
    this.toHold = both(ASKING_ONLY_KEYS, (reader) => COMMANDS(reader) === fromCommand);
    this.questionDueAt = publishedAt + timeoutMs + QUESTION_MS_MAX;
    const timers = { ...settings, timeout: timeoutMs / 1000 };
    this.follower = new Follower(context, core, timers, { jid, target, forecast }, (news) => this.heard(news));

    if (hold) this.hold = Hold.resume(core.bus, jid, this.toHold, hold);
    else if (!NEVER_HELD.includes(job.fun)) this.planHold();
    if (hold && last) this.hearLast(hold.relay, last.withheld);
  }

  get size(): number {
    return this.follower.size + this.told.size;
  }

  asked({ jid, ids }: Question): void {
    const { hold } = this;
    if (!hold || !ids.includes(hold.relay)) return;
    hold.noteQuestion(jid);
    if (this.follower.wait.done) this.releaseHold();
    else hold.sayRunning();
  }

  close(): void {
    this.cancelTimer?.();
    this.follower.stop();
    this.last?.release();
    this.roster.remove(this);
  }

  /** For a restart in place. The next program reads the rest from the store. */
  save(): z.infer<typeof ToolState> {
    const last = this.last && { withheld: this.core.results.withheld(this.jid) };
    return { ...this.job, told: [...this.told], toldAbsent: [...this.toldAbsent], hold: this.hold?.save(), last };
  }

  private planHold(): void {
    const { core, job } = this;
    const { clock } = this.context.io;
    const relays = [...core.relays.accepted("brine"), ...core.relays.accepted("stock")];
    const spare = relays.find((id) => !this.told.has(id));
    const dueMs = Math.max(0, job.publishedAt + holdAfterMs(job.timeoutMs) - clock.steady());
    if (spare !== undefined) this.cancelTimer = clock.after(dueMs, () => this.placeHold(spare));
    else if (relays[0] !== undefined && job.fromCommand) {
      this.hold = new Hold(core.bus, job.jid, relays[0], this.toHold);
      this.hearLast(relays[0]);
    }
  }

  private hearLast(id: string, withheld?: Buffer): void {
    this.last = { id, release: this.core.results.postpone(this.jid, id, this.toHold, withheld) };
  }

  private heard(news: News): void {
    const { jid, told, core } = this;
    const { wait } = this.follower;
    const more = [...new Set(namedIn(news)).difference(told)].filter((id) => !wait.tally.absent.has(id));
    for (const id of more) told.add(id);
    whisper(core.bus, SALT_TOOLS, ...announcement(`salt/job/${jid}/expected`, more));

    const absences = news.absences.filter(([id]) => id !== this.last?.id);
    const why = wait.done && this.last && wait.tally.absent.get(this.last.id);
    if (why && this.last) absences.push([this.last.id, why]);
    for (const [id, each] of this.job.fromCommand ? absences : []) {
      if (!this.toldAbsent.has(id)) whisper(core.bus, COMMANDS, answer(jid, id, absent(each)));
      this.toldAbsent.add(id);
    }

    if (wait.done) this.finish();
    else if (news.forecasts.length > 0) this.roster.trim();
  }

  private async placeHold(relay: string): Promise<void> {
    // After a restart in place, it may be due before the store has told who is expected.
    await this.follower.informed;
    if (this.follower.wait.done || !this.roster.all.has(this)) return;
    const { claims, awaitedRelays } = this.follower.wait.tally;
    if (awaitedRelays.length === 0 && claims.keys().every((id) => this.core.keys.has(id))) return;
    this.hold = new Hold(this.core.bus, this.jid, relay, this.toHold);
    this.hold.place();
  }

  private finish(): void {
    const { hold } = this;
    const { clock } = this.context.io;
    const { returned, absent } = this.follower.wait.tally;
    this.cancelTimer?.();
    if (!hold || this.last || returned.has(hold.relay) || absent.has(hold.relay)) return void this.close();
    if (!this.settings.output) hold.releasePlainCommands();
    if (hold.asked) this.releaseHold();
    else this.cancelTimer = clock.after(Math.max(0, this.questionDueAt - clock.steady()), () => this.releaseHold());
  }

  private releaseHold(): void {
    this.hold?.release();
    this.close();
  }
}
