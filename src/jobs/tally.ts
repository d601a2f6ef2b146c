import type { Absence, Forecast } from "../link/forecast.ts";
import { absence } from "./absence.ts";

/** What one master says of a minion. With two paths to it, there are two. */
export interface Claim {
  readonly watcher: string;
  /** How sure the master is that it matches. */
  match: "expected" | "untold" | "unlikely";
  /** Whether it was not known to be connected when the job went out, and has shown no sign of the job since. */
  unseen: boolean;
  running: boolean;
  absence: Absence | undefined;
  /** When the claim was read, on the reader's clock. */
  readonly madeAt: number;
}

/** Who is expected to answer a job, by the forecasts of the masters that it has reached, and who has. */
export class Tally {
  readonly returned = new Set<string>();
  /** Those that have not returned, and were not given up. */
  readonly claims = new Map<string, Claim[]>();
  /** Those that were given up, and have not returned since. */
  readonly absent = new Map<string, Absence>();
  /** Relays behind which there may be more minions than `absent` names. */
  readonly unreachable = new Map<string, Absence>();
  /** Whether there are stock relays, so that more may be expected than is known. */
  open = false;
  /** The ids in `claims` of which some master has said that they are absent. */
  private readonly doubted = new Set<string>();
  private readonly heard = new Set<string>();
  /** By target and relay. */
  private readonly awaited = new Map<string, string>();

  /** The relays whose forecasts have yet to come. */
  get awaitedRelays(): string[] {
    return [...new Set(this.awaited.values())];
  }

  /** The digests of the targets for which a relay's forecast has yet to come. */
  targetsAwaitedOf(relay: string): string[] {
    return [...this.awaited].flatMap(([key, each]) => (each === relay ? [key.slice(0, -relay.length - 1)] : []));
  }

  get complete(): boolean {
    return this.heard.size > 0 && this.claims.size + this.awaited.size === 0;
  }

  /** How many are known to match, whether they have returned or not. */
  get expectedCount(): number {
    const waited = this.claims.values().filter((claims) => claims.some(({ match }) => match === "expected"));
    return this.returned.size + this.absent.size + waited.reduce((count) => count + 1, 0);
  }

  /** Why each of those that are still waited for has not returned, for a caller that stops early. */
  pending(): Map<string, Absence> {
    const reasons = new Map<string, Absence>();
    for (const [id, claims] of this.claims) {
      const claim = claims.find((each) => each.match !== "unlikely" && !each.absence) ?? claims[0];
      if (!claim || claim.match === "unlikely") continue;
      const reason = claim.match === "untold" ? "untold" : claim.unseen ? "unknown" : "running";
      reasons.set(id, claim.absence ?? absence(reason));
    }
    return reasons;
  }

  addReturn(minion: string): void {
    this.returned.add(minion);
    this.absent.delete(minion);
    this.forget(minion);
  }

  addForecast(forecast: Forecast, now = 0): void {
    const watcher = forecast.watcher ?? forecast.relay;
    const claimOf = (id: string) => this.claims.get(id)?.find((claim) => claim.watcher === watcher);
    const amend = (id: string, change: Partial<Claim>) => Object.assign(claimOf(id) ?? {}, change);
    if (!forecast.notice) this.addExpected(forecast, watcher, now);

    for (const id of forecast.unseen) amend(id, { unseen: true });
    for (const id of forecast.confirmed) amend(id, { match: "expected" });
    for (const id of forecast.running)
      amend(id, { match: "expected", running: true, unseen: false, absence: undefined });
    for (const id of forecast.dismissed) this.withdraw(id, watcher);
    for (const [id, why] of forecast.absent) {
      if (!forecast.notice) this.claim(id, watcher, "expected", now);
      this.doubt(id, claimOf(id), why);
    }
  }

  /** For a master that has stopped telling about its minions. */
  abandon(watcher: string, why: Absence): void {
    for (const [id, claims] of this.claims) {
      const claim = claims.find((each) => each.watcher === watcher && !each.absence);
      if (claim?.match === "unlikely") this.withdraw(id, watcher);
      else if (claim) this.doubt(id, claim, why);
    }
  }

  /** For a relay whose forecast never came. `minions` are those that were last known to be behind it. */
  abandonRelay(relay: string, why: Absence, minions: string[], whole: boolean): void {
    for (const [key, each] of this.awaited) if (each === relay) this.awaited.delete(key);
    if (!whole) this.unreachable.set(relay, why);
    for (const id of minions) this.doubt(id, this.claim(id, relay, "expected", Number.NEGATIVE_INFINITY), why);
  }

  /** Gives up those that every path calls absent, once `dueAt` has come. Also says when the next will be due. */
  giveUp(now: number, dueAt: (claim: Claim) => number): { absences: [string, Absence][]; nextAt: number } {
    const absences: [string, Absence][] = [];
    let nextAt = Number.POSITIVE_INFINITY;
    // A relay that has not spoken yet may be another path to any of them.
    for (const id of this.awaited.size === 0 ? this.doubted : []) {
      const claims = this.claims.get(id) ?? [];
      const why = claims.every((claim) => claim.absence) && claims.at(-1)?.absence;
      if (!why) continue;
      const at = Math.max(...claims.map(dueAt));
      if (at <= now) absences.push([id, why]);
      else nextAt = Math.min(nextAt, at);
    }
    for (const [id, why] of absences) {
      this.forget(id);
      this.absent.set(id, why);
    }
    return { absences, nextAt };
  }

  private addExpected(forecast: Forecast, watcher: string, now: number): void {
    const { relay, target } = forecast;
    this.open ||= forecast.open;
    this.heard.add(`${target}/${relay}`);
    // An older relay does not say for which target it speaks.
    for (const [key, each] of this.awaited) {
      if (each === relay && (target === "" || key === `${target}/${relay}`)) this.awaited.delete(key);
    }
    for (const below of forecast.relays) {
      if (!this.heard.has(`${target}/${below}`)) this.awaited.set(`${target}/${below}`, below);
    }
    for (const id of forecast.minions) this.claim(id, watcher, "expected", now);
    for (const id of forecast.untold) this.claim(id, watcher, "untold", now);
    for (const id of forecast.unlikely) this.claim(id, watcher, "unlikely", now);
    for (const [below, why] of forecast.unreachable) this.unreachable.set(below, why);
  }

  private claim(id: string, watcher: string, match: Claim["match"], madeAt: number): Claim | undefined {
    if (this.returned.has(id)) return undefined;
    const claim = { watcher, match, unseen: false, running: false, absence: undefined, madeAt };
    const others = this.claims.get(id)?.filter((each) => each.watcher !== watcher);
    this.claims.set(id, others ? [...others, claim] : [claim]);
    this.absent.delete(id);
    return claim;
  }

  private doubt(id: string, claim: Claim | undefined, why: Absence): void {
    if (!claim) return;
    claim.absence = why;
    this.doubted.add(id);
  }

  private withdraw(id: string, watcher: string): void {
    const others = this.claims.get(id)?.filter((each) => each.watcher !== watcher) ?? [];
    if (others.length > 0) this.claims.set(id, others);
    else this.forget(id);
  }

  private forget(id: string): void {
    this.claims.delete(id);
    this.doubted.delete(id);
  }
}
