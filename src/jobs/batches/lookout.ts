/** Follows a batch's job, and says which members have returned and which are given up. */
import type { Clock } from "../../io/io.ts";
import { sleep } from "../../io/timing.ts";
import type { Absence } from "../../link/forecast.ts";
import { Fields } from "../../wire/fields.ts";
import { absence } from "../absence.ts";
import type { JobSource } from "../job-source.ts";
import { type Timers, Wait } from "../wait.ts";
import { retcodeOf } from "./retcode.ts";
import type { Window } from "./window.ts";

const SWEEP_MS = 1000;

export interface Outcomes {
  returned: string[];
  absent: [string, Absence][];
  /** Whether any of them is not a success. */
  bad: boolean;
}

export class Lookout {
  /** Whether the last look reached the end of the job's log, so that no failure lies unread. */
  caughtUp = false;
  private wait: Wait;
  private readonly newWait: () => Wait;
  private interruption = new AbortController();
  private waitMsMax = 0;
  /** Since when no master has spoken for an active member, as for one whose key was deleted. */
  private unclaimedSince = new Map<string, number>();
  private sweepAt: number;

  constructor(
    private readonly clock: Clock,
    private readonly timers: Timers,
    source: JobSource,
    jid: string,
    private readonly window: Window,
    heldUntil: number,
  ) {
    const follow: JobSource["follow"] = async (jid, cursor, wantedMs) => {
      const { signal } = this.interruption;
      const waitMs = Math.min(wantedMs, this.waitMsMax);
      const progress = await source.follow(jid, cursor, waitMs, signal);
      // The job is not in the store before a slice has matched, or once it has been pruned.
      if (!progress && this.caughtUp) await sleep(clock, this.waitMsMax, signal);
      this.caughtUp = !progress?.more;
      return progress ?? { returns: [], forecasts: [], cursor, more: false };
    };
    this.newWait = () => {
      const wait = new Wait(clock, timers, { follow, explain: source.explain }, jid);
      wait.prolong(heldUntil - clock.steady());
      return wait;
    };
    this.wait = this.newWait();
    this.sweepAt = heldUntil;
  }

  /** Ends the present look, or else the next, early. */
  interrupt(): void {
    this.interruption.abort();
  }

  async look(waitMsMax: number): Promise<Outcomes> {
    const { active, pending, failed } = this.window;
    this.waitMsMax = Math.max(0, Math.min(waitMsMax, SWEEP_MS));
    const { returns, absences } = await this.wait.next().catch((error) => {
      // It may have passed returns that it never handed over, so the log is read again.
      this.wait = this.newWait();
      this.caughtUp = false;
      throw error;
    });
    if (this.interruption.signal.aborted) this.interruption = new AbortController();
    const news = returns.filter(({ minion }) => active.has(minion) || failed.has(minion) || pending.has(minion));
    const absent = [...new Map([...this.unclaimed(), ...absences.filter(([id]) => active.has(id))])];
    const bad = absent.length > 0 || news.some(({ body }) => retcodeOf(new Fields(body, "a return")) !== 0);
    return { returned: news.map(({ minion }) => minion), absent, bad };
  }

  private unclaimed(): [string, Absence][] {
    const { tally } = this.wait;
    const now = this.clock.steady();
    if (now < this.sweepAt || !this.caughtUp) return [];
    this.sweepAt = now + SWEEP_MS;
    const ids = this.window.active.values().filter((id) => !tally.claims.has(id) && !tally.returned.has(id));
    this.unclaimedSince = new Map(ids.map((id) => [id, this.unclaimedSince.get(id) ?? now]));
    if (tally.awaitedRelays.length > 0) return [];
    const dueBefore = now - (this.timers.timeout + this.timers.gather_job_timeout) * 1000;
    const due = [...this.unclaimedSince].filter(([, since]) => since <= dueBefore);
    return due.map(([id]) => [id, tally.absent.get(id) ?? absence("unknown")]);
  }
}
