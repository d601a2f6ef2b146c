import { decodeForecast } from "../link/upward.ts";
import type { Progress } from "../store/store.ts";

/** Who is expected to answer a job, by the forecasts of the masters that it has reached, and who has. */
export class Tally {
  readonly returned = new Set<string>();
  /** Whether there are stock relays, so that more may be expected than is known. */
  open = false;
  private readonly awaited = new Set<string>();
  private readonly relaysHeard = new Set<string>();
  private readonly relaysAwaited = new Set<string>();

  get complete(): boolean {
    return this.relaysHeard.size > 0 && this.awaited.size + this.relaysAwaited.size === 0;
  }

  get silent(): string[] {
    return [...this.awaited];
  }

  get silentRelays(): string[] {
    return [...this.relaysAwaited];
  }

  add({ forecasts, returns }: Pick<Progress, "forecasts" | "returns">): void {
    for (const { relay, minions, relays, open } of forecasts.map(decodeForecast)) {
      this.open ||= open;
      this.relaysHeard.add(relay);
      this.relaysAwaited.delete(relay);
      for (const id of relays) if (!this.relaysHeard.has(id)) this.relaysAwaited.add(id);
      for (const id of minions) if (!this.returned.has(id)) this.awaited.add(id);
    }
    for (const { minion } of returns) {
      this.returned.add(minion);
      this.awaited.delete(minion);
    }
  }
}
