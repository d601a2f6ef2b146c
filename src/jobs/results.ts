/** What comes back for a job, from any kind of peer: it is stored first, and announced only if it was new. */

import type { Audience, Bus } from "../flow/bus.ts";
import type { Context } from "../flow/context.ts";
import { Gathering } from "../flow/gathering.ts";
import { decodeForecast } from "../link/forecast.ts";
import { type NewForecast, type NewReturn, type ReturnOutcome, type Store, StoreError } from "../store/store.ts";
import { compact, expand, isCompact } from "../wire/compact.ts";
import { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import { isProbe } from "./inquiry/probes.ts";

/** The `salt` command would take the one for a failed login, and the other for a list of minions to wait for. */
const MISLEADING_FIELDS = ["error", "minions"];

/** Hears what is on disk for a job. It may hear a thing twice, since a write that failed may have committed. */
export interface JobWatcher {
  returned(minion: string): void;
  forecast(body: Buffer): void;
}

export interface Arrival extends NewReturn {
  /** The body as it was checked, expanded if it came compact. */
  fields?: Fields | undefined;
}

function toStore(arrival: Arrival): NewReturn {
  if (!arrival.fields) return arrival;
  const { jid, minion, body, load, identity, position } = arrival;
  return { jid, minion, body, load, identity, position };
}

class NoRoom extends StoreError {}

interface Postponed {
  minion: string;
  audience: Audience;
  entry?: NewReturn;
}

export class Results {
  private readonly gathering: Gathering<Arrival>;
  private readonly watchers = new Map<string, Set<JobWatcher>>();
  private readonly postponed = new Map<string, Postponed>();

  constructor(
    private readonly context: Context,
    private readonly store: Store,
    private readonly bus: Bus,
  ) {
    this.gathering = new Gathering(context.io.clock, (returns) => this.commit(returns));
  }

  watch(jid: string, watcher: JobWatcher): () => void {
    const watching = this.watchers.getOrInsertComputed(jid, () => new Set()).add(watcher);
    return () => {
      if (watching.delete(watcher) && watching.size === 0) this.watchers.delete(jid);
    };
  }

  /** Keeps one minion's return from some readers, until what this gives is called. One at a time for a job. */
  postpone(jid: string, minion: string, audience: Audience, body?: Buffer): () => void {
    const postponed: Postponed = { minion, audience, ...(body && { entry: { jid, minion, body } }) };
    this.postponed.getOrInsert(jid, postponed);
    return () => {
      if (this.postponed.get(jid) !== postponed) return;
      this.postponed.delete(jid);
      if (postponed.entry) this.announce(postponed.entry, audience);
    };
  }

  /** The body of a return that has come and is postponed. After a restart in place, `postpone` takes it back. */
  withheld(jid: string): Buffer | undefined {
    return this.postponed.get(jid)?.entry?.body;
  }

  /** Throws unless all are on disk, so that nothing acknowledges them. */
  addReturns(returns: Arrival[]): Promise<void> {
    return this.commit(returns.map((entry) => this.compacted(entry)));
  }

  /** The same for a minion's one return. It shares a call to the store with the others of its turn. */
  addReturn(entry: NewReturn): Promise<void> {
    return this.gather(this.compacted(entry));
  }

  /** Apart from `addReturn`, so that what waits for the commit does not hold the body as it came. */
  private gather(entry: Arrival): Promise<void> {
    // It may have been only another's that there was no room for.
    return this.gathering
      .add(entry)
      .catch((error) => (error instanceof NoRoom ? this.commit([entry]) : Promise.reject(error)));
  }

  private compacted(entry: Arrival): Arrival {
    const body = isCompact(entry.body) ? entry.body : compact(entry.body);
    if (body === entry.body) return entry;
    const fields = this.bus.readerCount > 0 ? (entry.fields ?? new Fields(entry.body, "a return")) : undefined;
    return { ...entry, body, fields };
  }

  private async commit(returns: Arrival[]): Promise<void> {
    const outcomes = await this.store.addReturns(returns.map(toStore));
    for (let index = 0; index < returns.length && outcomes[index] !== "full"; index++) {
      const entry = returns[index] as Arrival;
      if (outcomes[index] === "stored" && this.bus.readerCount > 0 && !isProbe(entry.jid)) this.announceNew(entry);
      const watching = this.watchers.get(entry.jid);
      if (watching) for (const watcher of watching) watcher.returned(entry.minion);
    }
    this.throwIfFull(outcomes);
  }

  /** The `salt` command adds the minions of such an event to those that it waits for, so the absent are left out. */
  async addForecasts(forecasts: NewForecast[]): Promise<void> {
    const outcomes = await this.store.addForecasts(forecasts);
    for (const [index, { jid, body }] of forecasts.entries()) {
      if (outcomes[index] === "full") break;
      for (const watcher of this.watchers.get(jid) ?? []) watcher.forecast(body);
      if (outcomes[index] !== "stored" || this.bus.readerCount === 0 || isProbe(jid)) continue;
      const { relay, absent, ...forecast } = decodeForecast(body);
      const minions = [...new Set(forecast.minions).difference(new Map(absent))];
      if (minions.length > 0) this.bus.announce(`syndic/${relay}/${jid}`, pack({ minions }));
    }
    this.throwIfFull(outcomes);
  }

  private announceNew(entry: Arrival): void {
    const postponed = this.postponed.get(entry.jid);
    const isPostponed = postponed?.minion === entry.minion;
    if (isPostponed) postponed.entry = entry;
    this.announce(entry, isPostponed ? (reader) => !postponed.audience(reader) : undefined);
  }

  private announce({ jid, minion, body, fields }: Arrival, audience: Audience | undefined): void {
    const names = { cmd: "_return", id: minion, jid };
    this.bus.announce(`salt/job/${jid}/ret/${minion}`, fields ?? expand(body), names, MISLEADING_FIELDS, audience);
  }

  private throwIfFull(outcomes: ReturnOutcome[]): void {
    if (outcomes.at(-1) !== "full") return;
    this.context.warnings.add("stopped acknowledging returns, because the store or an outbox is full");
    throw new NoRoom("there is no room for returns");
  }
}
