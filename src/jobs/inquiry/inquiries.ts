/**
 * A master follows up the minions that are late with a job: its own, and those behind relays that do not. It does so
 * whether or not a caller waits, so that a result which a stock minion failed to send is still fetched.
 */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { Gate } from "../../flow/gate.ts";
import { RateLimit } from "../../flow/rate-limit.ts";
import type { Cancel } from "../../io/io.ts";
import type { Forecast } from "../../link/forecast.ts";
import type { Terms } from "../../link/terms.ts";
import { messageOf } from "../../observe/message.ts";
import { isFullPage, StoreError } from "../../store/store.ts";
import { isProbe, type ProbeParts, Probes } from "./probes.ts";
import { type Findings, type Pace, Round, type RoundParts } from "./round.ts";

/** Each question costs a stock minion a process, so a long job is asked about less and less often. */
const PAUSE_MS = { min: 1000, first: 5000, max: 30_000, growth: 1.5 };
/** For each minion, however many jobs it is late with. */
const QUESTIONS = { perSecond: 0.2, burst: 10 };
const READS_AT_ONCE = 8;
const GATHER_MS = { min: 1000, max: 300_000 };
/** How many absences are remembered, so that each minion is asked again when it is back. */
const MISSING_MAX = 100_000;
const ASKED_AGAIN_MAX = 10;
const STORED_AS = "inquiries";
const SAVE_MS = 5000;
/** Of the jobs that came after the last save, those this old are not taken up again. */
const RESUMED_MS_MAX = 3_600_000;
const PAGE = { items: 1000, bytes: 1024 * 1024 };

interface Inquiry extends Pace {
  /** Whether the next round is to find out who matches. */
  doubts: boolean;
  /** Whether there is more to look at than the round in progress knows of. */
  again: boolean;
  back: Set<string>;
  /** Undefined during a round. */
  cancel: Cancel | undefined;
  dueAt: number;
}

type InquirySettings = Pick<MasterSettings, "timeout" | "gather_job_timeout" | "user">;

export interface InquiryParts extends ProbeParts, Omit<RoundParts, "probes" | "reading" | "mayAsk" | "watcher"> {
  relayId: string | undefined;
}

const clamp = (value: number, min: number, max: number): number => Math.min(Math.max(value, min), max);

export class Inquiries {
  private readonly open = new Map<string, Inquiry>();
  /** Jids by minion, the longest missing first. */
  private readonly missing = new Map<string, Set<string>>();
  private missingCount = 0;
  private changed = false;
  private readonly roundParts: RoundParts;

  private constructor(
    private readonly context: Context,
    private readonly settings: InquirySettings,
    parts: InquiryParts,
  ) {
    const { life } = context;
    const { store, presence, relayId = "" } = parts;
    const questions = new RateLimit(context.io.clock, QUESTIONS.perSecond, QUESTIONS.burst);
    life.every(PAUSE_MS.max, () => questions.forgetIdle());
    const mayAsk = (id: string): boolean => questions.admits(id, 1);
    this.roundParts = {
      ...parts,
      mayAsk,
      reading: new Gate(READS_AT_ONCE),
      probes: new Probes(context, settings.user, parts),
      watcher: relayId,
    };
    presence.watch((id) => {
      if (this.missing.has(id) && presence.ofMinion(id).state !== "down") this.askAgain(id);
    });
    const saving = life.pump("recording the jobs that are followed up", async () => {
      const after = await store.lastPublish();
      this.changed = false;
      await store.setValue(STORED_AS, JSON.stringify({ after, jids: [...this.open.keys()] }));
      return false;
    });
    life.every(SAVE_MS, () => this.changed && saving.wake());
    life.whenStopping(() => {
      for (const { cancel } of this.open.values()) cancel?.();
    });
  }

  /** Takes up what the last run left. */
  static async start(context: Context, settings: InquirySettings, parts: InquiryParts): Promise<Inquiries> {
    const inquiries = new Inquiries(context, settings, parts);
    const saved: { after: number; jids: string[] } = JSON.parse(
      (await parts.store.value(STORED_AS)) ?? '{"after":0,"jids":[]}',
    );
    const aliveAt = context.io.clock.steady() - RESUMED_MS_MAX;
    for (let more = true; more; ) {
      const page = await parts.store.publishesAfter(saved.after, aliveAt, PAGE);
      for (const { jid } of page) if (!isProbe(jid)) saved.jids.push(jid);
      saved.after = page.at(-1)?.seq ?? saved.after;
      more = isFullPage(page, PAGE);
    }
    for (const jid of saved.jids) inquiries.begin(jid, {}, PAUSE_MS.min);
    return inquiries;
  }

  /** What a forecast says to show that this master follows its minions up. */
  pledge(terms: Terms = {}): Pick<Forecast, "watcher" | "lease_ms"> {
    const { pauseMs, gatherMs } = this.paceOf(terms);
    return { watcher: this.roundParts.watcher, lease_ms: pauseMs + gatherMs };
  }

  /** Call once a forecast with that pledge is stored. */
  watch(jid: string, { minions, untold, unlikely, sweep }: Forecast, terms: Terms = {}): void {
    const doubts = untold.length + unlikely.length > 0 || sweep !== undefined;
    if (isProbe(jid) || (minions.length === 0 && !doubts)) return;
    const inquiry = this.begin(jid, terms, doubts ? 0 : undefined);
    inquiry.doubts ||= doubts;
  }

  private paceOf({ timeout_ms, gather_ms }: Terms): Pace {
    const { timeout, gather_job_timeout } = this.settings;
    return {
      pauseMs: clamp(timeout_ms ?? timeout * 1000, PAUSE_MS.min, PAUSE_MS.first),
      gatherMs: clamp(gather_ms ?? gather_job_timeout * 1000, GATHER_MS.min, GATHER_MS.max),
    };
  }

  private begin(jid: string, terms: Terms, afterMs?: number): Inquiry {
    const known = this.open.get(jid);
    const inquiry = known ?? {
      ...this.paceOf(terms),
      doubts: false,
      again: false,
      back: new Set(),
      cancel: undefined,
      dueAt: 0,
    };
    this.open.set(jid, inquiry);
    this.changed = true;
    if (known && !known.cancel) known.again = true;
    else if (!known || afterMs !== undefined) this.schedule(jid, inquiry, afterMs ?? inquiry.pauseMs);
    return inquiry;
  }

  /** A round is never put off. */
  private schedule(jid: string, inquiry: Inquiry, afterMs: number): void {
    const { io, life } = this.context;
    const dueAt = io.clock.steady() + afterMs;
    if (life.stopping || (inquiry.cancel && inquiry.dueAt <= dueAt)) return;
    inquiry.cancel?.();
    inquiry.dueAt = dueAt;
    inquiry.cancel = io.clock.after(afterMs, () => void this.run(jid, inquiry));
  }

  private async run(jid: string, inquiry: Inquiry): Promise<void> {
    const { doubts, back } = inquiry;
    const pauseMs = doubts ? inquiry.pauseMs : Math.min(inquiry.pauseMs * PAUSE_MS.growth, PAUSE_MS.max);
    Object.assign(inquiry, { pauseMs, doubts: false, again: false, back: new Set(), cancel: undefined });
    const round = new Round(this.context, this.roundParts, jid, inquiry);
    const { open, missing } = await (doubts ? round.resolveDoubts() : round.askLate(back)).catch((error): Findings => {
      if (!(error instanceof StoreError || this.context.life.stopping)) {
        this.context.warnings.add("could not ask late minions about a job", { jid, cause: messageOf(error) });
      }
      inquiry.back = inquiry.back.union(back);
      return { open: true, missing: [] };
    });
    for (const id of missing) this.remember(id, jid);
    if (open || inquiry.again) return this.schedule(jid, inquiry, inquiry.back.size > 0 ? PAUSE_MS.min : pauseMs);
    this.open.delete(jid);
    this.changed = true;
  }

  private remember(id: string, jid: string): void {
    const jids = this.missing.getOrInsertComputed(id, () => new Set());
    if (!jids.has(jid)) this.missingCount++;
    jids.add(jid);
    for (const [oldest, owed] of this.missing) {
      if (this.missingCount <= MISSING_MAX) return;
      this.missing.delete(oldest);
      this.missingCount -= owed.size;
    }
  }

  /** Only for its latest jobs, since each question is a job for the minion too. */
  private askAgain(id: string): void {
    const jids = [...(this.missing.get(id) ?? [])];
    this.missing.delete(id);
    this.missingCount -= jids.length;
    for (const jid of jids.slice(-ASKED_AGAIN_MAX)) this.begin(jid, {}, PAUSE_MS.min).back.add(id);
  }
}
