/** What a relay says of other ids counts only for those that it may speak for. */
import type { Relays } from "../fleet/relays.ts";
import type { Subtree } from "../fleet/tree/subtree.ts";
import { encodeForecast, type Forecast } from "../link/forecast.ts";
import type { NewForecast, NewReturn, Numbered } from "../store/store.ts";
import { isValidId } from "../wire/names.ts";
import { PeerError } from "../wire/peer-error.ts";
import type { Inquiries } from "./inquiry/inquiries.ts";
import type { Results } from "./results.ts";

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

export class FromBelow {
  constructor(private readonly parts: FromBelowParts) {}

  /** Throws a `PeerError` unless the relay may return for this minion. */
  checkMinion(relay: string, minion: string): void {
    if (this.parts.relays.speaksFor(relay, minion)) return;
    throw new PeerError(`it may not speak for ${minion}; see brine.relays`);
  }

  /** Throws a `PeerError` for a forecast in another master's name, and leaves out what it says of others' minions. */
  checkForecast(relay: string, forecast: Forecast): Forecast {
    const { relays, relayId } = this.parts;
    const isBelow = (id: string): boolean => id === relay || (id !== "" && id !== relayId && !relays.has(id));
    // A relay below two others is also a relay here only if the operator has said so.
    const names = [forecast.relay, forecast.watcher ?? forecast.relay];
    if (!names.every((id) => isBelow(id) || (relays.has(id) && relays.speaksFor(relay, id)))) {
      throw new PeerError("a forecast is in the name of a master that is not below its sender");
    }
    const own = (id: string): boolean => isValidId(id) && relays.speaksFor(relay, id);
    const { minions, untold, unlikely, absent } = forecast;
    const lists = { minions: minions.filter(own), untold: untold.filter(own), unlikely: unlikely.filter(own) };
    return { ...forecast, ...lists, absent: absent.filter(([id]) => own(id)) };
  }

  async addReturns(relay: string, returns: NewReturn[]): Promise<void> {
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
}
