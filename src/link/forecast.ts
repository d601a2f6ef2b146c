/**
 * What a master tells those above it about a job: first whom it expects to answer, and then, in notices, what it has
 * learned of those that are late. A peer of link version 1 knows only the first five fields.
 */
import { z } from "zod";
import { pack } from "../wire/msgpack.ts";
import { isValidId } from "../wire/names.ts";
import { parse } from "./brine/messages.ts";

/** Empty for a master that has none above it. */
const master = z.union([z.string().refine(isValidId), z.literal("")]);
const ids = z.array(z.string()).default([]);
const ms = z.number().nonnegative().max(86_400_000);

/** Why a minion or relay has not answered. `jobs/absence.ts` has the reasons. */
export const Absence = z.object({
  reason: z.string().max(100),
  /** Wall time, on the clock of the master that saw it go. */
  since: z.number().min(0).max(8e15).nullish(),
  /** The relay that is unreachable. */
  relay: z.string().max(255).nullish(),
  /** The job runs if the peer is back in time. */
  kept: z.boolean().nullish(),
});
export type Absence = z.infer<typeof Absence>;

/** How long a master gathers the answers to a sweep, and a caller listens for what it found. */
export const SWEEP_MS = { gathered: 1000, listened: 1500 };

const absences = z.array(z.tuple([z.string(), Absence])).default([]);

const Forecast = z.object({
  relay: master,
  /** Those that match, by their ids or by the data that they last sent. */
  minions: ids,
  /** The Brine relays directly below, each of which will send a forecast of its own. */
  relays: ids,
  /** Whether the job went to stock relays, which say nothing when none of their minions match. */
  open: z.boolean().default(false),
  /** False if the target could not be matched here, so that `minions` is everyone. */
  sure: z.boolean().default(true),

  /** The digest of the target, since a job may come again with another. */
  target: z.string().default(""),
  /** The master that follows these minions up. It says more within `lease_ms`, unless all of them return. */
  watcher: master.optional(),
  lease_ms: ms.default(0),
  /** Whether this is a notice, which adds to the watcher's forecasts. */
  notice: z.boolean().default(false),

  /** May match, since there is no data to tell. */
  untold: ids,
  /** Their data says no, but may be stale, so they are being asked. */
  unlikely: ids,
  /** A packed `fun` and `arg` that ask a minion whether it matches. */
  check: z.instanceof(Buffer).optional(),
  /** The packed target, if there were others whose data may be stale. Those that match it are called upon to say so. */
  sweep: z.instanceof(Buffer).optional(),
  /** Not known to have been connected when the job went out. */
  unseen: ids,
  absent: absences,
  /** Relays that were not sent the job, and may have more minions than `absent` names. */
  unreachable: absences,

  /** In a notice: said that they are running it, that they match, and that they do not. */
  running: ids,
  confirmed: ids,
  dismissed: ids,
  /** Makes two notices differ that say the same. */
  at: z.number().optional(),
});

export type Forecast = z.output<typeof Forecast>;
export type ForecastParts = z.input<typeof Forecast>;

export const forecastOf = (parts: ForecastParts): Forecast => Forecast.parse(parts);

const isEmpty = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);

export function encodeForecast({
  relay,
  minions = [],
  relays = [],
  open = false,
  sure = true,
  ...rest
}: ForecastParts) {
  const said = Object.entries(rest).filter(([key, value]) =>
    key === "watcher" ? value !== undefined : !isEmpty(value),
  );
  return pack({ relay, minions, relays, open, sure, ...Object.fromEntries(said) });
}

export function decodeForecast(body: Buffer): Forecast {
  const forecast = parse(Forecast, body, "a forecast");
  return forecast.sure ? forecast : { ...forecast, sure: true, minions: [], untold: forecast.minions };
}
