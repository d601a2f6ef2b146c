/** Sees one job through for a stock tool on this host, which knows only the minions that the reply to it named. */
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
import type { Fields } from "../../wire/fields.ts";
import type { Core } from "../core.ts";
import { Hold } from "./hold.ts";
import { ASKING_ONLY_KEYS, both, COMMANDS, SALT_TOOLS, whisper } from "./whisper.ts";

/** They take no time, and Salt's runners would misread an entry for a relay among their results. */
const NEVER_HELD = [PING, VERSION, FIND_JOB];
/** A client's first question comes this long after its timeout, at the latest. */
const QUESTION_MS_MAX = 2000;

export interface ToolJob extends Followed {
  load: Fields;
  timeoutMs: number;
  /** Those that the reply named. */
  told: string[];
}

export class WaitingTool {
  readonly jid: string;
  private readonly follower: Follower;
  private readonly told: Set<string>;
  /** Only the `salt` command sends a delimiter, and only outside a batch, which would count an absence as an answer. */
  private readonly fromCommand: boolean;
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
    { load, timeoutMs, told, ...job }: ToolJob,
  ) {
    const { clock } = context.io;
    this.jid = job.jid;
    this.told = new Set(told);
    this.fromCommand = load.has("delimiter");
    this.toHold = both(ASKING_ONLY_KEYS, (reader) => COMMANDS(reader) === this.fromCommand);
    this.questionDueAt = clock.steady() + timeoutMs + QUESTION_MS_MAX;
    const timers = { ...settings, timeout: timeoutMs / 1000 };
    this.follower = new Follower(context, core, timers, job, (news) => this.heard(news));

    const relays = [...core.relays.accepted("brine"), ...core.relays.accepted("stock")];
    const spare = relays.find((id) => !this.told.has(id));
    if (NEVER_HELD.includes(load.text("fun") ?? "")) return;
    if (spare !== undefined) this.cancelTimer = clock.after(holdAfterMs(timeoutMs), () => this.placeHold(spare));
    else if (relays[0] !== undefined && this.fromCommand) {
      this.hold = new Hold(core.bus, job.jid, relays[0], this.toHold);
      this.last = { id: relays[0], release: core.results.postpone(job.jid, relays[0], this.toHold) };
    }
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

  private heard(news: News): void {
    const { jid, told, core } = this;
    const { wait } = this.follower;
    const more = [...new Set(namedIn(news)).difference(told)].filter((id) => !wait.tally.absent.has(id));
    for (const id of more) told.add(id);
    whisper(core.bus, SALT_TOOLS, ...announcement(`salt/job/${jid}/expected`, more));

    const absences = news.absences.filter(([id]) => id !== this.last?.id);
    const why = wait.done && this.last && wait.tally.absent.get(this.last.id);
    if (why && this.last) absences.push([this.last.id, why]);
    if (this.fromCommand) for (const [id, each] of absences) whisper(core.bus, COMMANDS, answer(jid, id, absent(each)));

    if (wait.done) this.finish();
    else if (news.forecasts.length > 0) this.roster.trim();
  }

  private placeHold(relay: string): void {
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
