/** What comes back for a job, from any kind of peer: it is stored first, and announced only if it was new. */
import type { Bus } from "../flow/bus.ts";
import type { Context } from "../flow/context.ts";
import { decodeForecast } from "../link/forecast.ts";
import { type NewForecast, type NewReturn, type ReturnOutcome, type Store, StoreError } from "../store/store.ts";
import { pack } from "../wire/msgpack.ts";
import { isProbe } from "./inquiry/probes.ts";

const RETURN_COMMAND = pack("_return");
/** The `salt` command would take the one for a failed login, and the other for a list of minions to wait for. */
const MISLEADING_FIELDS = ["error", "minions"];

export class Results {
  constructor(
    private readonly context: Context,
    private readonly store: Store,
    private readonly bus: Bus,
  ) {}

  /** Throws unless all are on disk, so that nothing acknowledges them. */
  async addReturns(returns: NewReturn[]): Promise<void> {
    const outcomes = await this.store.addReturns(returns);
    if (this.bus.readerCount > 0) {
      for (const [index, { jid, minion, body }] of returns.entries()) {
        if (outcomes[index] !== "stored" || isProbe(jid)) continue;
        const names = { cmd: RETURN_COMMAND, id: pack(minion), jid: pack(jid) };
        this.bus.announce(`salt/job/${jid}/ret/${minion}`, body, names, MISLEADING_FIELDS);
      }
    }
    this.throwIfFull(outcomes);
  }

  /** The `salt` command adds the minions of such an event to those that it waits for. */
  async addForecasts(forecasts: NewForecast[]): Promise<void> {
    const outcomes = await this.store.addForecasts(forecasts);
    for (const [index, { jid, body }] of forecasts.entries()) {
      if (outcomes[index] !== "stored" || this.bus.readerCount === 0 || isProbe(jid)) continue;
      const { relay, minions } = decodeForecast(body);
      if (minions.length > 0) this.bus.announce(`syndic/${relay}/${jid}`, pack({ minions }));
    }
    this.throwIfFull(outcomes);
  }

  private throwIfFull(outcomes: ReturnOutcome[]): void {
    if (outcomes.at(-1) !== "full") return;
    this.context.warnings.add("stopped acknowledging returns, because the store or an outbox is full");
    throw new StoreError("there is no room for returns");
  }
}
