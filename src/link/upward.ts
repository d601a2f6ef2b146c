/** An event on its way up a tree. It is stored in outboxes, and sent as it is to Brine peers. */
import { z } from "zod";
import { checkTag, type SaltEvent } from "../wire/events.ts";
import { Fields } from "../wire/fields.ts";
import { packMap } from "../wire/msgpack.ts";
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
