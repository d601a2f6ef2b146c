/** One look at the minions that are late with a job. All that it needs to know is in the store. */

import type { Keys } from "../../fleet/keys.ts";
import type { Presence } from "../../fleet/presence/presence.ts";
import type { Context } from "../../flow/context.ts";
import type { Gate } from "../../flow/gate.ts";
import { nextTurn, sleep } from "../../io/timing.ts";
import {
  type Absence,
  decodeForecast,
  encodeForecast,
  type Forecast,
  type ForecastParts,
  SWEEP_MS,
} from "../../link/forecast.ts";
import type { Store } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { absence, isTentative } from "../absence.ts";
import { isReturnOf } from "../job.ts";
import type { Results } from "../results.ts";
import { withoutRequest } from "../stock-returns.ts";
import { type Claim, Tally } from "../tally.ts";
import type { Probes } from "./probes.ts";

/** A job that is not found may be about to start, or its return may be on its way. */
const SECOND_LOOK_MS = 1500;
/** A batch has one for each slice. */
const FORECASTS_PER_TURN = 200;
/** So many late minions are given a pause, and another while no more than this share of them is left after each. */
const CROWD = { min: 100, pauseMs: 1000, left: 0.9 };

export interface RoundParts {
  store: Store;
  results: Results;
  keys: Keys;
  presence: Presence;
  probes: Probes;
  /** Shared by all rounds, since each holds a whole tally while it reads. */
  reading: Gate;
  /** Whether a minion has room for one more question. */
  mayAsk(id: string): boolean;
  /** This master's name in forecasts. */
  watcher: string;
}

export interface Pace {
  /** Until the next round, and for the answers to a probe. */
  pauseMs: number;
  gatherMs: number;
}

export interface Findings {
  /** Whether anyone is still waited for. */
  open: boolean;
  /** Those that were given up for now, and may have a result when they are back. */
  missing: string[];
}

const claimedIn = ({ minions, untold, unlikely, absent }: Forecast): string[] =>
  minions.concat(
    untold,
    unlikely,
    absent.map(([id]) => id),
  );

export class Round {
  private claims = new Map<string, Claim>();
  private check: Buffer | undefined;
  /** The latest that asks for a sweep. */
  private swept: Forecast | undefined;

  constructor(
    private readonly context: Context,
    private readonly parts: RoundParts,
    private readonly jid: string,
    private readonly pace: Pace,
  ) {}

  /** Asks only those that may or may not match. This is for the start, since nothing but their answer ends their wait. */
  async resolveDoubts(): Promise<Findings> {
    await this.load();
    const doubted = this.ids(({ match, absence: why }) => match !== "expected" && !why);
    const [verdicts] = await Promise.all([this.askIfMatching(doubted), this.sweep()]);
    const silent = doubted.filter((id) => !verdicts.has(id));
    await this.tell({
      confirmed: doubted.filter((id) => verdicts.get(id) === true),
      dismissed: doubted.filter((id) => !(verdicts.get(id) ?? this.claims.get(id)?.match === "untold")),
      absent: this.check ? this.absences(silent.filter((id) => this.claims.get(id)?.match === "untold")) : [],
    });
    await this.load();
    return this.findings();
  }

  /** `back` are minions that were given up, and have connected since. */
  async askLate(back: ReadonlySet<string>): Promise<Findings> {
    await this.load();
    await this.letCrowdThin();
    const { presence, mayAsk } = this.parts;
    const isLate = ({ absence: why }: Claim, id: string): boolean => !why || (isTentative(why) && back.has(id));
    const isDue = (id: string): boolean => back.has(id) || presence.ofMinion(id).state !== "up" || mayAsk(id);
    const asked = this.ids((claim, id) => isLate(claim, id) && isDue(id));
    if (asked.length === 0) {
      const findings = this.findings();
      // They are still waited for, and asked in a later round.
      if (findings.open) await this.tell({});
      return findings;
    }
    // Many rounds may be waiting for answers at once.
    this.claims = new Map(asked.map((id) => [id, this.claims.get(id) as Claim]));
    const ended = await this.askIfRunning(asked);
    if (ended.length > 0) await sleep(this.context.io.clock, SECOND_LOOK_MS, this.context.life.stopped);
    await this.recover(await this.askIfRunning(await this.unreturned(ended)));
    await this.load();
    return this.findings();
  }

  private load(): Promise<void> {
    return this.parts.reading.run(() => this.readClaims());
  }

  private async readClaims(): Promise<void> {
    const { store, watcher } = this.parts;
    const own: Forecast[] = [];
    for (const [index, body] of (await store.forecastsOf(this.jid)).entries()) {
      if ((index + 1) % FORECASTS_PER_TURN === 0) await nextTurn(this.context.io.clock);
      // Those of the relays below name the whole subtree.
      if (new Fields(body, "a forecast").text("watcher") !== watcher) continue;
      const forecast = decodeForecast(body);
      own.push(forecast);
      this.check = forecast.check ?? this.check;
      if (forecast.sweep) this.swept = forecast;
    }
    const late = new Set(await this.unreturned(own.flatMap(claimedIn)));
    // Mostly all have returned. Doing without a tally then saves 0.2 ms for each thousand.
    const tally = new Tally();
    for (const [index, forecast] of late.size > 0 ? own.entries() : []) {
      if ((index + 1) % FORECASTS_PER_TURN === 0) await nextTurn(this.context.io.clock);
      tally.addForecast({ ...forecast, relays: [] });
    }
    this.claims = new Map([...late].flatMap((id) => tally.claims.get(id)?.map((claim) => [id, claim] as const) ?? []));
  }

  /**
   * While a crowd keeps returning, the rest are most likely queued behind it, and a question to each would only double
   * the load. Each pause that is repeated has made it smaller, so this ends.
   */
  private async letCrowdThin(): Promise<void> {
    const { io, life } = this.context;
    const count = (): number => this.ids(({ absence: why, running }) => !why && !running).length;
    for (let before = Number.POSITIVE_INFINITY, late = count(); late >= CROWD.min && late <= CROWD.left * before; ) {
      await this.tell({});
      await sleep(io.clock, CROWD.pauseMs, life.stopped);
      await this.load();
      [before, late] = [late, count()];
    }
  }

  /** Those that match after all are expected like any other. */
  private async sweep(): Promise<void> {
    const { probes, keys, results, watcher } = this.parts;
    if (!this.swept?.sweep) return;
    const { sweep, target, minions, untold, unlikely, lease_ms } = this.swept;
    const named = new Set([minions, untold, unlikely].flat());
    const found = (await probes.sweep(sweep, SWEEP_MS.gathered)).filter((id) => keys.has(id) && !named.has(id));
    if (found.length === 0) return;
    const body = encodeForecast({ relay: watcher, watcher, target, lease_ms, minions: found });
    await results.addForecasts([{ jid: this.jid, body }]);
  }

  private findings(): Findings {
    return {
      open: this.ids((claim) => !claim.absence).length > 0,
      missing: this.ids(({ absence: why }) => why !== undefined && isTentative(why)),
    };
  }

  /** Gives those that say no. */
  private async askIfRunning(minions: string[]): Promise<string[]> {
    if (minions.length === 0) return [];
    // Peers that are on their way back to a master that has just started are not given up.
    const { warming } = this.parts.presence;
    const answers = await this.ask(minions, pack({ fun: "saltutil.find_job", arg: [this.jid] }));
    const isRunning = (id: string): boolean => answers.get(id)?.fields("return")?.has("jid") ?? false;
    const isNews = (id: string): boolean => !this.claims.get(id)?.running || this.claims.get(id)?.absence !== undefined;
    const silent = warming ? [] : await this.unreturned(minions.filter((id) => !answers.has(id)));
    const isUnlikely = (id: string): boolean => this.claims.get(id)?.match === "unlikely";
    await this.tell({
      running: minions.filter((id) => isRunning(id) && isNews(id)),
      dismissed: silent.filter(isUnlikely),
      absent: this.absences(silent.filter((id) => !isUnlikely(id))),
    });
    return minions.filter((id) => answers.has(id) && !isRunning(id));
  }

  /** For those that are not running the job, and have not returned. */
  private async recover(minions: string[]): Promise<void> {
    if (minions.length === 0) return;
    const { jid } = this;
    const [answers, verdicts] = await Promise.all([
      this.ask(minions, pack({ fun: "saltutil.find_cached_job", arg: [jid] })),
      this.askIfMatching(minions.filter((id) => !this.claims.get(id)?.running)),
    ]);
    const load = await this.parts.store.jobLoad(jid);
    const found = [...answers].flatMap(([minion, answer]) => {
      const cached = answer.fields("return");
      return load && cached?.has("return") && isReturnOf(new Fields(load, "a job"), cached)
        ? [{ jid, minion, body: withoutRequest(cached) }]
        : [];
    });
    if (found.length > 0) await this.parts.results.addReturns(found);

    const dismissed: string[] = [];
    const absent: [string, Absence][] = [];
    // One that gave no answer may still have the result, and is asked again.
    for (const id of await this.unreturned([...answers.keys()])) {
      const claim = this.claims.get(id);
      if (!(verdicts.get(id) ?? claim?.match === "expected")) dismissed.push(id);
      else absent.push([id, absence(claim?.unseen ? "missed" : "lost")]);
    }
    await this.tell({ dismissed, absent });
  }

  /** Holds only clear answers. */
  private async askIfMatching(minions: string[]): Promise<Map<string, boolean>> {
    const answers = this.check ? await this.ask(minions, this.check) : new Map<string, Fields>();
    const clear = answers.entries().filter(([, answer]) => answer.kind("return") === "bool");
    return new Map(clear.map(([id, answer]) => [id, answer.value("return") === true]));
  }

  private absences(minions: string[]): [string, Absence][] {
    return minions.map((id) => {
      // Only its own master knows where a minion behind a stock relay is.
      if (!this.parts.keys.has(id)) return [id, absence("unknown")];
      const { state, since } = this.parts.presence.ofMinion(id);
      if (state === "down") return [id, absence("disconnected", { since })];
      return [id, absence(state === "up" ? "silent" : "unknown")];
    });
  }

  private async tell(news: Partial<ForecastParts>): Promise<void> {
    const { io, life } = this.context;
    const { watcher, results } = this.parts;
    // A probe that a stop cut short proves nothing.
    if (life.stopping) throw new Error("the daemon is stopping");
    const lease_ms = Math.max(this.pace.pauseMs, SECOND_LOOK_MS) + this.pace.gatherMs;
    const notice = { relay: watcher, watcher, notice: true, lease_ms, at: io.clock.steady() };
    await results.addForecasts([{ jid: this.jid, body: encodeForecast({ ...news, ...notice }) }]);
  }

  private ask(minions: string[], call: Buffer): Promise<Map<string, Fields>> {
    return this.parts.probes.ask(minions, call, this.pace.gatherMs);
  }

  private async unreturned(minions: string[]): Promise<string[]> {
    return minions.length > 0 ? this.parts.store.unreturned(this.jid, minions) : [];
  }

  private ids(which: (claim: Claim, id: string) => boolean): string[] {
    return [...this.claims].filter(([id, claim]) => which(claim, id)).map(([id]) => id);
  }
}
