/** Puts a job in the log, with whom it is for and whom this master expects to answer. Those who deliver it follow the log. */
import type { MasterSettings } from "../config/settings.ts";
import { checkTarget } from "../fleet/targets/target.ts";
import type { Bus } from "../flow/bus.ts";
import { encodeForecast, type Forecast } from "../link/forecast.ts";
import type { NewPublish, Store } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import type { Forecaster } from "./forecaster.ts";
import type { Inquiries } from "./inquiry/inquiries.ts";
import { type Job, toPublish } from "./job.ts";
import { newEvent } from "./new-event.ts";
import { encodePlan, type Plan } from "./plan.ts";

export type Published =
  | {
      outcome: "published";
      jid: string;
      forecast: Forecast;
      /** Whether it had come before. */
      repeat: boolean;
      /** Worked out at most once, since 50,000 ids take 9 ms. */
      everyone(): string[];
    }
  | { outcome: "unmatched" | "full" };

export interface PublisherParts {
  store: Store;
  bus: Bus;
  forecaster: Forecaster;
  inquiries: Inquiries;
  /** Undefined for a master that has none above it. */
  relayId: string | undefined;
}

export class Publisher {
  /** Hears of a job that is about to be stored, and may yet be refused. */
  anticipate: ((publish: NewPublish, plan: Plan) => void) | undefined;

  constructor(
    private readonly settings: Pick<MasterSettings, "master_id" | "max_event_size" | "ext_job_cache">,
    private readonly parts: PublisherParts,
  ) {}

  /** Throws a `PeerError` for a job that must not run. Its `new` event also names `lower`, from further down. */
  async publish(job: Job, lower: string[] = []): Promise<Published> {
    const { store, bus, forecaster, inquiries, relayId } = this.parts;
    const load = forecaster.expand(job.upstream === undefined ? withReturner(job.load, this.settings) : job.load);
    if (job.upstream === undefined) checkTarget(load);
    const publish = toPublish({ ...job, load }, { master_id: this.settings.master_id });
    const terms = { ...job.terms, path: [...(job.terms?.path ?? []), ...(relayId === undefined ? [] : [relayId])] };
    const { plan, missing, ...outlook } = await forecaster.outlook(load, terms);
    const forecast = { ...outlook.forecast, target: publish.target, ...inquiries.pledge(terms) };

    const concerned = [plan.minions, plan.relays, plan.olderRelays, forecast.absent, forecast.unreachable];
    // A master above still needs to hear that nobody here matches.
    const goesAnyway = plan.syndics || job.upstream !== undefined;
    if (!goesAnyway && concerned.every(({ length }) => length === 0)) return { outcome: "unmatched" };

    this.anticipate?.(publish, plan);
    const stored = await store.addPublish({ ...publish, forecast: encodeForecast(forecast), plan: encodePlan(plan) });
    if (stored.outcome === "full") return stored;
    const { jid } = stored;
    // A caller's own question needs no following up.
    if (load.text("fun") !== "saltutil.find_job") inquiries.watch(jid, forecast, terms);
    let minions: string[] | undefined;
    const everyone = (): string[] => (minions ??= everyoneIn(forecast, lower));
    if (stored.outcome === "new" && bus.readerCount > 0) {
      const announced = { jid, load, minions: everyone(), missing };
      bus.announce(`salt/job/${jid}/new`, newEvent(announced, this.settings.max_event_size));
    }
    return { outcome: "published", jid, forecast, repeat: stored.outcome === "repeat", everyone };
  }
}

/** Minions send their returns to the `ext_job_cache` themselves. Salt's client has asked them to already. */
function withReturner(load: Fields, { ext_job_cache: returner }: Pick<MasterSettings, "ext_job_cache">): Fields {
  if (returner === undefined) return load;
  const asked = load.text("ret")?.split(",").filter(Boolean) ?? [];
  return asked.includes(returner) ? load : new Fields(load.rewrite([], { ret: [...asked, returner].join() }), "a job");
}

/** As Salt counts a job's minions: with those that are away, and those for which there is no data. */
export const everyoneIn = ({ minions, untold, absent }: Forecast, lower: string[]): string[] => [
  ...new Set([...minions, ...untold, ...absent.map(([id]) => id), ...lower]),
];
