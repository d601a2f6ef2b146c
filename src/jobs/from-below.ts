/** What a relay says of other ids counts only for those that it may speak for. */
import type { Relays } from "../fleet/relays.ts";
import type { LowerRelay, Subtree } from "../fleet/tree/subtree.ts";
import { encodeForecast, type Forecast } from "../link/forecast.ts";
import type { NewForecast, Numbered } from "../store/store.ts";
import { isValidId } from "../wire/names.ts";
import { PeerError } from "../wire/peer-error.ts";
import type { Inquiries } from "./inquiry/inquiries.ts";
import type { Arrival, Results } from "./results.ts";

export interface FromBelowParts {
  results: Results;
  relays: Relays;
  subtree: Subtree;
  inquiries: Inquiries;
  relayId: string | undefined;
}

export interface RelayForecast extends Numbered {
  jid: string;
  forecast: Forecast;
}

const ID_LISTS = ["minions", "untold", "unlikely", "unseen", "running", "confirmed", "dismissed"] as const;

export class FromBelow {
  constructor(private readonly parts: FromBelowParts) {}

  /** Throws a `PeerError` unless the relay may return for this minion. */
  checkMinion(relay: string, minion: string): void {
    if (this.parts.relays.speaksFor(relay, minion)) return;
    throw new PeerError(`it may not speak for ${minion}; see brine.relays`);
  }

  /** Throws a `PeerError` for a forecast in another master's name, and leaves out what it says of others' minions. */
  checkForecast(relay: string, forecast: Forecast): Forecast {
    if (![forecast.relay, forecast.watcher ?? forecast.relay].every((name) => this.mayBeBelow(relay, name))) {
      throw new PeerError("a forecast is in the name of a master that is not below its sender");
    }
    const own = (id: string): boolean => isValidId(id) && this.parts.relays.speaksFor(relay, id);
    const lists = Object.fromEntries(ID_LISTS.map((list) => [list, forecast[list].filter(own)]));
    return { ...forecast, ...lists, absent: forecast.absent.filter(([id]) => own(id)) };
  }

  async addReturns(relay: string, returns: Arrival[]): Promise<void> {
    await this.parts.results.addReturns(returns);
    this.parts.subtree.sawBehind(
      relay,
      returns.values().map(({ minion }) => minion),
    );
  }

  /** This master follows up the minions of a relay that does not. */
  async addForecasts(relay: string, forecasts: RelayForecast[]): Promise<void> {
    const { results, subtree, inquiries } = this.parts;
    const bodies = forecasts.map(({ forecast, ...entry }): NewForecast => {
      const adopted = forecast.watcher === undefined && { ...inquiries.pledge(), unseen: forecast.minions };
      return { ...entry, body: encodeForecast({ ...forecast, ...adopted }) };
    });
    await results.addForecasts(bodies);
    for (const { jid, forecast } of forecasts) {
      if (forecast.watcher !== undefined) continue;
      subtree.sawBehind(relay, forecast.minions);
      inquiries.watch(jid, forecast);
    }
  }

  /** A relay that the map has nowhere yet is given the benefit of the doubt. */
  private mayBeBelow(relay: string, name: string): boolean {
    const { relays, subtree, relayId } = this.parts;
    if (name === relay) return true;
    if (name === "" || name === relayId) return false;
    // One that is a relay here too can be below another only if the operator has said so.
    if (relays.has(name)) return relays.speaksFor(relay, name);
    const branches = subtree.branches();
    const holds = (branch: LowerRelay[] = []): boolean => branch.some(({ path }) => path.at(-1) === name);
    const own = branches.get(relay);
    return holds(own) || !own?.every(({ current }) => current) || !branches.values().some(holds);
  }
}
