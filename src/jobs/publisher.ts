/** Puts a job in the log, with whom this master expects to answer. Those who deliver it follow the log. */
import type { MasterSettings } from "../config/settings.ts";
import type { Keys } from "../fleet/keys.ts";
import type { Relays } from "../fleet/relays.ts";
import { matchingKeys, type Target, targetOf } from "../fleet/targets.ts";
import type { Bus } from "../flow/bus.ts";
import { encodeForecast, type Forecast } from "../link/upward.ts";
import type { Store } from "../store/store.ts";
import { NIL, packMap } from "../wire/msgpack.ts";
import { type Job, toPublish } from "./job.ts";

export type Published = { outcome: "published"; jid: string; minions: string[] } | { outcome: "unmatched" | "full" };

export interface PublisherParts {
  store: Store;
  keys: Keys;
  relays: Relays;
  bus: Bus;
  /** Undefined for a master that has none above it. */
  relayId: string | undefined;
}

export class Publisher {
  constructor(
    private readonly settings: Pick<MasterSettings, "order_masters" | "master_id">,
    private readonly parts: PublisherParts,
  ) {}

  /** Throws a `PeerError` for a job that must not run. */
  async publish(job: Job): Promise<Published> {
    const { store, keys, bus } = this.parts;
    const publish = toPublish(job, { master_id: this.settings.master_id });
    // A key that was deleted a moment ago must not read this job.
    await keys.refresh();
    const target = targetOf(job.load);
    const forecast = this.forecast(target);
    const { minions } = forecast;
    // A master above still needs to hear that nobody here matches.
    const goesAnyway = this.settings.order_masters || job.upstream !== undefined;
    if (minions.length === 0 && !goesAnyway) return { outcome: "unmatched" };

    const stored = await store.addPublish({ ...publish, forecast: encodeForecast(forecast) });
    if (stored.outcome === "full") return stored;
    const { jid } = stored;
    if (stored.outcome === "new" && bus.readerCount > 0) {
      const missing = [...(target?.ids ?? [])].filter((id) => !keys.has(id));
      const copied = ["tgt", "user", "fun", "arg"].map((key) => [key, job.load.raw(key) ?? NIL]);
      const tgt_type = job.load.text("tgt_type") ?? "glob";
      bus.announce(`salt/job/${jid}/new`, packMap({ jid, tgt_type, minions, missing }, Object.fromEntries(copied)));
    }
    return { outcome: "published", jid, minions };
  }

  private forecast(target: Target | undefined): Forecast {
    const { keys, relays, relayId = "" } = this.parts;
    const matching = target ? matchingKeys(target, keys) : keys.ids();
    return {
      relay: relayId,
      minions: matching.filter((id) => relays.isMinion(id)).toArray(),
      relays: relays.accepted("brine"),
      open: relays.accepted("stock").length > 0,
      sure: target !== undefined,
    };
  }
}
