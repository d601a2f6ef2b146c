/** Sees one job of a stock master through: tells its command whom to wait for, keeps it waiting, and lets it end. */
import type { Context } from "../../flow/context.ts";
import type { Cancel } from "../../io/io.ts";
import type { Forecast } from "../../link/forecast.ts";
import type { Remark } from "../../link/up/spokesman.ts";
import type { News, Timers } from "../wait.ts";
import { Announcer } from "./announcer.ts";
import type { Brief } from "./briefs.ts";
import { Follower, type FollowerParts } from "./follower.ts";
import type { SavedEscort } from "./handed-over.ts";
import { type LastWord, lastWord, PING, type Standing } from "./last-word.ts";
import type { Whereabouts } from "./namesake.ts";
import { holdAfterMs, mayBeUnsaid, type Question, timersLeft } from "./questions.ts";
import { absent, announcement, answer, dismissal, hold, NOT_RUN, PONG, stillRunning } from "./remarks.ts";

/** A command that has not asked this long after it was due has gone, or never waited. */
const FIRST_QUESTION_MS = 20_000;
/** Its later questions also wait for `syndic_wait`, which is not known here. */
const NEXT_QUESTION_MS = 60_000;
/** After a restart, for the minions to be back. */
const RETURNING_MS = 30_000;
/** More returns than this may still be queued long after the job has ended. */
const PROMPT_RETURNS_MAX = 100;

/** A `forecast` is given for a job that was stored just now, and not before. A restart in place leaves it `saved`. */
export type Start = { forecast?: Forecast | undefined; saved?: SavedEscort } | "resumed";

export interface EscortParts extends FollowerParts {
  relay: string;
  timers: Timers;
  whereIsNamesake(): Promise<Whereabouts>;
}

/** The stock master, as an escort sees it. */
export interface Top {
  say(remarks: Remark[]): void;
  /** Calls the escort's `delivered` once the master has every return that is stored now. */
  awaitDelivery(escort: Escort): void;
  recall(): void;
  grown(): void;
  closed(escort: Escort): void;
}

export class Escort {
  readonly announcer: Announcer;
  private readonly follower: Follower;
  private phase: "running" | "delivering" | "delivered" | "closed" = "running";
  private held: boolean;
  /** Whether the command has asked a lower minion, as 3006 and 3007 do, and so needs nobody else to ask. */
  private asksLower: boolean;
  /** The jid of its latest question to the relay. */
  private question: string | undefined;
  private word: LastWord | undefined;
  private readonly timers: Cancel[] = [];
  private expiresAt = 0;
  private cancelExpiry: Cancel | undefined;

  constructor(
    private readonly context: Context,
    private readonly parts: EscortParts,
    private readonly top: Top,
    readonly brief: Brief,
    start: Start,
  ) {
    const { clock } = context.io;
    const { localJid, target, startedAt, timeoutMs, fun } = brief;
    const { forecast, saved } = start === "resumed" ? {} : start;
    this.held = saved?.held ?? false;
    this.asksLower = saved?.asksLower ?? false;
    this.question = saved?.question;
    this.word = saved?.word;
    const timers = timersLeft({ ...parts.timers, timeout: timeoutMs / 1000 }, saved ? clock.steady() - startedAt : 0);
    this.follower = new Follower(context, parts, timers, { jid: localJid, target, forecast }, (news) =>
      this.heard(news),
    );
    const say = (minions: string[], missing: string[]) => top.say(announcement(this.tag, minions, missing));
    // 3006 and 3007 would have `manage.status` call the missing up, and nothing tells which release a master is.
    this.announcer = new Announcer(clock, parts.source, this.follower.wait, fun !== PING, say, saved?.announcer);

    const msBefore = (waitMs: number): number => Math.max(0, startedAt + holdAfterMs(waitMs) - clock.steady());
    // Only the hold allows for a caller that waits less than it said, since `salt -t 30` says the same and means it.
    const leastMs = mayBeUnsaid(timeoutMs / 1000) ? Math.min(timeoutMs, parts.timers.timeout * 1000) : timeoutMs;
    this.timers.push(clock.after(msBefore(leastMs), () => this.hold()));
    // A minion that is slow to answer a ping must not make the relay look down.
    const finishPing = () => this.informed.then(() => this.relaysHaveSpoken && this.finish());
    if (fun === PING) this.timers.push(clock.after(msBefore(timeoutMs) * 0.8, finishPing));
    if (this.word) this.phase = "delivered";
    else if (saved?.finished) void this.informed.then(() => this.finish());
    if (start === "resumed") this.follower.wait.prolong(RETURNING_MS);
    const askedWithinMs = timeoutMs + (start === "resumed" ? NEXT_QUESTION_MS : FIRST_QUESTION_MS);
    this.expireAfter(saved ? Math.max(0, saved.expiresAt - clock.steady()) : askedWithinMs);
  }

  get jid(): string {
    return this.brief.jid;
  }

  get informed(): Promise<void> {
    return this.follower.informed;
  }

  get size(): number {
    return this.follower.size;
  }

  /** Once the relay's id has a return, 3008 has nobody left to ask. So that of a minion with this id goes last. */
  get defersNamesake(): boolean {
    if (this.phase === "delivered" || this.brief.fun === PING || this.asksLower) return false;
    const { claims, returned } = this.follower.wait.tally;
    const others = claims.size - Number(claims.has(this.parts.relay));
    return others > 0 || !this.relaysHaveSpoken || returned.size > PROMPT_RETURNS_MAX;
  }

  asked({ jid, ids }: Question, timeoutMs: number): void {
    const { relay } = this.parts;
    const { claims, returned } = this.follower.wait.tally;
    this.expireAfter(timeoutMs + NEXT_QUESTION_MS);
    if (ids.includes(relay)) this.question = jid;
    if (!this.asksLower && ids.some((id) => id !== relay && claims.has(id))) {
      this.asksLower = true;
      this.recallNamesake();
    }
    // The minions answer for themselves, but one whose return is still on its way says that it has nothing.
    const waitedFor = this.question === jid ? relay : ids.find((id) => returned.has(id));
    if (this.phase === "delivered") this.conclude();
    else if (waitedFor !== undefined) this.top.say([stillRunning(jid, waitedFor, this.jid)]);
  }

  async delivered(): Promise<void> {
    this.phase = "delivered";
    const { held, announcer, brief } = this;
    const unconcerned = brief.match === "no" && !held && !announcer.allAway;
    const namesake = unconcerned ? "unmatched" : await this.namesake();
    this.word = lastWord({ ...brief, namesake, held, allAway: announcer.allAway });
    if (this.phase === "delivered") this.conclude();
  }

  save(): SavedEscort {
    const { brief, held, asksLower, question, word, expiresAt } = this;
    const finished = this.phase !== "running";
    return { brief, announcer: this.announcer.save(), finished, held, asksLower, question, word, expiresAt };
  }

  /** Says nothing more. */
  close(): void {
    this.stop();
    this.recallNamesake();
    this.top.closed(this);
  }

  stop(): void {
    this.phase = "closed";
    for (const cancel of [...this.timers, this.cancelExpiry]) cancel?.();
    this.announcer.stop();
    this.follower.stop();
  }

  private get relaysHaveSpoken(): boolean {
    return this.follower.wait.tally.awaitedRelays.length === 0;
  }

  private get tag(): string {
    return `syndic/${this.parts.relay}/${this.jid}`;
  }

  private heard(news: News): void {
    this.announcer.heard(news);
    if (this.follower.wait.done) this.finish();
    if (news.forecasts.length > 0) this.top.grown();
  }

  private hold(): void {
    if (this.held || this.phase === "delivered" || this.brief.match === "sure") return;
    this.held = true;
    this.top.say([hold(this.jid, this.parts.relay)]);
  }

  private finish(): void {
    if (this.phase !== "running") return;
    this.phase = "delivering";
    this.top.awaitDelivery(this);
  }

  private async namesake(): Promise<Standing["namesake"]> {
    const { relay } = this.parts;
    const { returned, claims, absent } = this.follower.wait.tally;
    if (returned.has(relay) || claims.has(relay)) return "answers";
    const where = await this.parts.whereIsNamesake();
    if (where === "elsewhere") return this.brief.match === "no" ? "unmatched" : "answers";
    if (absent.has(relay)) return "absent";
    return where === "below" ? "unmatched" : "none";
  }

  private conclude(): void {
    const remarks = this.lastRemarks();
    if (!remarks) return;
    this.top.say(remarks);
    this.close();
  }

  /** Undefined while it is too early. */
  private lastRemarks(): Remark[] | undefined {
    const { word, question, jid } = this;
    const { relay } = this.parts;
    const own = (fields: object): Remark[] => [
      ...(this.brief.match === "sure" ? [] : announcement(this.tag, [relay])),
      answer(jid, relay, { fun: this.brief.fun, ...fields }),
    ];
    const why = this.follower.wait.tally.absent.get(relay);
    if (word === "nothing") return [];
    if (word === "pong") return own(PONG);
    if (word === "absent" && why) return own(absent(why));
    if (word === "not run") return own(NOT_RUN);
    if (word === undefined || question === undefined) return undefined;
    return word === "not run, if asked" ? own(NOT_RUN) : [dismissal(question, relay)];
  }

  private recallNamesake(): void {
    if (this.follower.wait.tally.returned.has(this.parts.relay)) this.top.recall();
  }

  private expireAfter(ms: number): void {
    this.cancelExpiry?.();
    this.expiresAt = this.context.io.clock.steady() + ms;
    this.cancelExpiry = this.context.io.clock.after(ms, () => this.close());
  }
}
