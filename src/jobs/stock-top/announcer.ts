/**
 * Names a job's minions to a stock master. The first list waits for every relay below, since the command would end once
 * the minions of a shorter one had returned.
 */
import type { Cancel, Clock } from "../../io/io.ts";
import type { JobSource } from "../job-source.ts";
import type { News, Wait } from "../wait.ts";
import { namedIn } from "./follower.ts";
import type { SavedAnnouncer } from "./handed-over.ts";

/** The job's returns wait meanwhile, and others behind them. */
const RELAYS_MS_MAX = 500;

export class Announcer {
  private readonly first = Promise.withResolvers<void>();
  /** Resolves once the first list is given, or none will be. */
  readonly announced = this.first.promise;
  private readonly unannounced = new Set<string>();
  /** Those that the master has been told of. */
  private readonly awaited: Set<string>;
  private readonly missing: Set<string>;
  private overdue: boolean;
  private readonly cancel: Cancel;

  constructor(
    clock: Clock,
    private readonly source: JobSource,
    private readonly wait: Wait,
    /** Whether those that are away may be named without being waited for. */
    private readonly namesMissing: boolean,
    private readonly say: (minions: string[], missing: string[]) => void,
    inherited?: SavedAnnouncer,
  ) {
    this.awaited = new Set(inherited?.awaited);
    this.missing = new Set(inherited?.missing);
    this.overdue = inherited?.overdue ?? false;
    this.cancel = clock.after(RELAYS_MS_MAX, () => void this.standInForLateRelays());
  }

  get allAway(): boolean {
    return this.awaited.size === 0 && this.missing.size > 0;
  }

  heard(news: News): void {
    if (news.forecasts.length === 0) return;
    for (const id of namedIn(news)) this.unannounced.add(id);
    if (this.overdue || this.wait.tally.awaitedRelays.length === 0) this.announce();
  }

  save(): SavedAnnouncer {
    return { awaited: [...this.awaited], missing: [...this.missing], overdue: this.overdue };
  }

  stop(): void {
    this.cancel();
    this.first.resolve();
  }

  /** The map tells who is behind them. Without it the command is no worse off than under a stock syndic. */
  private async standInForLateRelays(): Promise<void> {
    const { tally, jid } = this.wait;
    for (const relay of tally.awaitedRelays) {
      const known = await this.source
        .explain({ jid, relay, targets: tally.targetsAwaitedOf(relay) })
        .catch(() => undefined);
      if (tally.awaitedRelays.includes(relay)) for (const id of known?.minions ?? []) this.unannounced.add(id);
    }
    this.overdue = true;
    this.announce();
  }

  private announce(): void {
    const { absent, claims } = this.wait.tally;
    const isAway = (id: string): boolean => absent.has(id) || (claims.get(id)?.every((each) => each.absence) ?? false);
    const isMissing = (id: string): boolean => this.namesMissing && isAway(id);
    const isNews = (id: string): boolean => !(this.awaited.has(id) || (this.missing.has(id) && isMissing(id)));
    const { minions = [], missing = [] } = Object.groupBy(this.unannounced.values().filter(isNews), (id) =>
      isMissing(id) ? "missing" : "minions",
    );
    this.unannounced.clear();
    for (const id of minions) this.awaited.add(id);
    for (const id of missing) this.missing.add(id);
    this.say(minions, missing);
    this.stop();
  }
}
