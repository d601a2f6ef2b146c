/**
 * A caller's wait for a job. It only listens: each master follows its own minions up, and says so in the job's log.
 * Timers decide only for a master that has stopped speaking, and for stock relays, which never say that they are done.
 */
import type { MasterSettings } from "../config/settings.ts";
import type { Clock } from "../io/io.ts";
import { type Absence, decodeForecast, type Forecast, SWEEP_MS } from "../link/forecast.ts";
import type { StoredReturn } from "../store/store.ts";
import { absence, isTentative } from "./absence.ts";
import type { JobSource } from "./job-source.ts";
import { type Claim, Tally } from "./tally.ts";

const POLL_MS_MAX = 10_000;
/** For a notice to be stored at each level on its way. */
const TRANSIT_MS = 5000;
/** Since the last news. A relay may owe the job only to another master, which is away. */
const QUEUED_MS_MAX = 600_000;

export type Timers = Pick<MasterSettings, "timeout" | "gather_job_timeout" | "syndic_wait">;

export interface News {
  returns: StoredReturn[];
  forecasts: Forecast[];
  /** Those that were given up just now. One of them may yet return. */
  absences: [minion: string, Absence][];
}

export class Wait {
  readonly tally = new Tally();
  private cursor = 0;
  private caughtUp = false;
  /** When each master that follows minions up is given up, and each relay whose forecast has not come. */
  private readonly leases = new Map<string, number>();
  private readonly relaysDue = new Map<string, number>();
  private readonly verdicts = new Map<string, Absence>();
  private heardAt = 0;
  private absenceDueAt = Number.POSITIVE_INFINITY;
  private openedAt: number | undefined;
  private lingerUntil = 0;
  private heldUntil = 0;

  constructor(
    private readonly clock: Clock,
    private readonly timers: Timers,
    private readonly source: JobSource,
    readonly jid: string,
  ) {}

  /** It holds for the targets that the job had when `next` last looked. */
  get done(): boolean {
    return this.caughtUp && this.tally.complete && this.clock.steady() >= this.listenUntil;
  }

  /** Nobody is given up within this time. */
  prolong(ms: number): void {
    this.heldUntil = Math.max(this.heldUntil, this.clock.steady() + ms);
  }

  /** Resolves when there is news, when a timer has run out, and after ten seconds at the latest. */
  async next(): Promise<News> {
    const { clock, tally, jid } = this;
    const waitMs = this.caughtUp ? Math.min(Math.max(0, this.wakeAt - clock.steady()), POLL_MS_MAX) : 0;
    const progress = await this.source.follow(jid, this.cursor, waitMs);
    if (!progress) throw new Error(`job ${jid} is no longer in the master's store`);
    const forecasts = progress.forecasts.map(decodeForecast);
    for (const forecast of forecasts) this.add(forecast);
    for (const { minion } of progress.returns) tally.addReturn(minion);
    if (forecasts.length + progress.returns.length > 0) this.heardAt = clock.steady();
    this.cursor = progress.cursor;
    this.caughtUp = !progress.more;
    if (progress.more) return { returns: progress.returns, forecasts, absences: [] };

    await this.abandonSilentMasters();
    const { absences, nextAt } = tally.giveUp(clock.steady(), (claim) => this.dueAt(claim));
    this.absenceDueAt = nextAt;
    return { returns: progress.returns, forecasts, absences };
  }

  private get patienceMs(): number {
    return (this.timers.timeout + this.timers.gather_job_timeout) * 1000;
  }

  private get listenUntil(): number {
    const { timeout, syndic_wait } = this.timers;
    if (this.openedAt === undefined) return this.lingerUntil;
    // A stock relay whose minions do not match says nothing at all.
    const seconds = this.tally.returned.size > 0 ? syndic_wait : Math.max(syndic_wait, timeout);
    return Math.max(this.lingerUntil, this.openedAt + seconds * 1000);
  }

  private get wakeAt(): number {
    const { listenUntil } = this;
    const silenceAt = Math.max(this.heldUntil, Math.min(...this.leases.values(), ...this.relaysDue.values()));
    const endAt = this.tally.complete && listenUntil > this.clock.steady() ? listenUntil : Number.POSITIVE_INFINITY;
    return Math.min(silenceAt, this.absenceDueAt, endAt);
  }

  private add(forecast: Forecast): void {
    const now = this.clock.steady();
    const { watcher = forecast.relay, lease_ms, notice } = forecast;
    this.tally.addForecast(forecast, now);
    const leaseMs = Math.max(lease_ms + TRANSIT_MS, notice ? 0 : this.patienceMs);
    this.leases.set(watcher, Math.max(this.leases.get(watcher) ?? 0, now + leaseMs));
    this.verdicts.delete(watcher);
    if (notice) return;
    if (forecast.open && forecast.target !== "") this.openedAt = now;
    else if (forecast.open) this.openedAt ??= now;
    if (forecast.sweep) this.lingerUntil = now + SWEEP_MS.listened;
    for (const relay of forecast.relays) this.relaysDue.set(relay, now + this.patienceMs);
  }

  private dueAt({ absence: why, madeAt }: Claim): number {
    return why && isTentative(why) ? Math.max(madeAt + this.patienceMs, this.heldUntil) : 0;
  }

  private async abandonSilentMasters(): Promise<void> {
    const { tally, source, jid } = this;
    const now = this.clock.steady();
    if (now < this.heldUntil) return;
    for (const [relay, dueAt] of this.relaysDue) {
      if (dueAt > now) continue;
      this.relaysDue.delete(relay);
      const targets = tally.targetsAwaitedOf(relay);
      if (targets.length === 0) continue;
      const { since, minions, whole } = await source.explain({ jid, relay, targets });
      tally.abandonRelay(relay, absence("unreachable", { relay, since }), minions, whole);
    }
    for (const [watcher, dueAt] of this.leases) {
      if (dueAt > now) continue;
      this.leases.delete(watcher);
      if (!tally.claims.values().some((claims) => claims.some((claim) => claim.watcher === watcher))) continue;
      await this.abandon(watcher);
    }
  }

  /** A master whose minions have all returned says no more, though their returns may have long to queue. */
  private async abandon(watcher: string): Promise<void> {
    const { clock, tally, source, jid } = this;
    const verdict = this.verdicts.get(watcher);
    this.verdicts.delete(watcher);
    if (verdict) return tally.abandon(watcher, verdict);

    const ask = clock.steady() < this.heardAt + QUEUED_MS_MAX;
    const { below, since, owed } = await source.explain({ jid, relay: watcher, targets: [], ask });
    this.leases.set(watcher, clock.steady() + (owed ? TRANSIT_MS : 0));
    // What arrived while the relays were being asked is read first.
    if (!owed)
      this.verdicts.set(watcher, below ? absence("unreachable", { relay: watcher, since }) : absence("unknown"));
  }
}
