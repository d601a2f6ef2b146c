/** The bodies of what goes up a tree beside returns. They are stored in outboxes, and sent as they are to Brine peers. */
import { z } from "zod";
import { checkTag, type SaltEvent } from "../wire/events.ts";
import { Fields } from "../wire/fields.ts";
import { pack, packMap } from "../wire/msgpack.ts";
import { isValidId } from "../wire/names.ts";
import { parse } from "./brine/messages.ts";

const id = z.string().refine(isValidId);

export const PATH_LENGTH_MAX = 32;

const Path = z.array(id).max(PATH_LENGTH_MAX);

export interface ForwardedEvent extends SaltEvent {
  /** The relays that it has passed, the last one first. Empty for the sender's own event. */
  path: string[];
}

export const encodeForwarded = ({ tag, data, path }: ForwardedEvent): Buffer => packMap({ tag, path }, { data });

export function decodeForwarded(body: Buffer): ForwardedEvent {
  const event = new Fields(body, "a forwarded event");
  const path = parse(Path, event.needRaw("path"), "an event's path");
  return { tag: checkTag(event.needText("tag")), data: event.needFields("data").packed, path };
}

/** As Salt marks the copy of an event that came through syndics. */
export const prefixOf = (path: string[]): string => path.map((relay) => `syndic/${relay}`).join("/");

const Forecast = z.object({
  /** Empty for a master that has none above it. */
  relay: z.union([id, z.literal("")]),
  minions: z.array(z.string()),
  /** The Brine relays directly below, each of which will send a forecast of its own. */
  relays: z.array(z.string()),
  /** Whether there are stock relays, which say nothing when none of their minions match. */
  open: z.boolean(),
  /** False if the target could not be matched here, so that `minions` is everyone. */
  sure: z.boolean(),
});

/** Whom one master expects to answer a job. */
export type Forecast = z.infer<typeof Forecast>;

export const encodeForecast = (forecast: Forecast): Buffer => pack(forecast);
export const decodeForecast = (body: Buffer): Forecast => parse(Forecast, body, "a forecast");
