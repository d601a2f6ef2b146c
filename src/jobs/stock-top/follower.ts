/** Follows a job for a stock command. It hears only who has returned, from memory, so no return is read again. */
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { decodeForecast, encodeForecast, type Forecast } from "../../link/forecast.ts";
import type { Progress, Store, StoredReturn } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { digestOf } from "../job.ts";
import type { JobSource } from "../job-source.ts";
import type { Results } from "../results.ts";
import { type News, type Timers, Wait } from "../wait.ts";

const NO_BODY = Buffer.alloc(0);

export interface FollowerParts {
  store: Store;
  results: Results;
  source: JobSource;
}

export interface Followed {
  jid: string;
  /** The digest of its target. The slices of a 3008 batch share a jid, and are waited for one by one. */
  target: string;
  /** Given for a job that was stored just now, of which the store has nothing more to tell. */
  forecast?: Forecast | undefined;
}

export class Follower {
  readonly wait: Wait;
  private readonly firstNews = Promise.withResolvers<void>();
  /** Resolves once the wait knows what the store did, or has ended. */
  readonly informed = this.firstNews.promise;
  private returns: StoredReturn[] = [];
  private forecasts: Buffer[] = [];
  private readonly digests = new Set<string>();
  private loaded: boolean;
  private wake: (() => void) | undefined;
  private stopped = false;
  private readonly unwatch: () => void;
  private readonly pump: Pump;

  /** `heard` is called until the wait is done. */
  constructor(
    private readonly context: Context,
    private readonly parts: FollowerParts,
    timers: Timers,
    private readonly job: Followed,
    heard: (news: News) => void,
  ) {
    const source = { ...parts.source, follow: (_jid: string, _cursor: number, ms: number) => this.progress(ms) };
    this.wait = new Wait(context.io.clock, timers, source, job.jid);
    this.loaded = job.forecast !== undefined;
    if (job.forecast) this.addForecast(encodeForecast(job.forecast));
    this.unwatch = parts.results.watch(job.jid, {
      returned: (minion) => this.addReturn(minion),
      forecast: (body) => this.addForecast(body),
    });
    this.pump = context.life.passingPump("following a job for a stock command", async () => {
      const news = await this.wait.next();
      if (!this.stopped) heard(news);
      this.firstNews.resolve();
      if (this.wait.done) this.stop();
      return true;
    });
    this.pump.wake();
  }

  /** How many ids it keeps. */
  get size(): number {
    const { returned, claims, absent } = this.wait.tally;
    return returned.size + claims.size + absent.size;
  }

  stop(): void {
    this.stopped = true;
    this.firstNews.resolve();
    this.unwatch();
    this.pump.stop();
    this.wake?.();
  }

  private addReturn(minion: string): void {
    this.returns.push({ minion, body: NO_BODY });
    this.wake?.();
  }

  private addForecast(body: Buffer): void {
    const target = new Fields(body, "a forecast").text("target");
    const digest = digestOf(body);
    if ((target && target !== this.job.target) || this.digests.has(digest)) return;
    this.digests.add(digest);
    this.forecasts.push(body);
    this.wake?.();
  }

  private async progress(waitMs: number): Promise<Progress> {
    if (!this.loaded) await this.load();
    else if (this.returns.length + this.forecasts.length === 0) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const cancel = this.context.io.clock.after(waitMs, resolve);
      this.wake = resolve;
      await promise;
      this.wake = undefined;
      cancel();
    }
    return { returns: this.returns.splice(0), forecasts: this.forecasts.splice(0), cursor: 0, more: false };
  }

  private async load(): Promise<void> {
    const { store } = this.parts;
    const stored = await store.forecastsOf(this.job.jid);
    // What was heard meanwhile is later than these, if it is not among them.
    const heard = this.forecasts.splice(0);
    this.digests.clear();
    for (const body of [...stored, ...heard]) this.addForecast(body);
    const named = this.forecasts
      .map(decodeForecast)
      .flatMap((each) => [each.minions, each.untold, each.unlikely].flat());
    const unreturned = new Set(await store.unreturned(this.job.jid, named));
    for (const id of named) if (!unreturned.has(id)) this.addReturn(id);
    this.loaded = true;
  }
}

/** Those that the forecasts say will answer, or would if they were there. */
export const namedIn = ({ forecasts }: News): string[] =>
  forecasts.flatMap(({ minions, confirmed, running, absent, notice }) =>
    notice ? [...confirmed, ...running] : [...minions, ...absent.map(([id]) => id)],
  );
