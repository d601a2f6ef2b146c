/** An event on its way up a tree. It is stored in outboxes, and sent as it is to Brine peers. */
import { checkTag, type SaltEvent } from "../wire/events.ts";
import { Fields, itemsOf, textOf } from "../wire/fields.ts";
import { checkId } from "../wire/names.ts";
import { PeerError } from "../wire/peer-error.ts";
import { Writer } from "../wire/writer.ts";

export const PATH_LENGTH_MAX = 32;

export interface ForwardedEvent extends SaltEvent {
  /** The relays that it has passed, the last one first. Empty for the sender's own event. */
  path: string[];
}

const writer = new Writer();

export function encodeForwarded({ tag, data, path }: ForwardedEvent): Buffer {
  writer.begin().mapHead(3).text("tag").text(tag).text("path").arrayHead(path.length);
  for (const relay of path) writer.text(relay);
  return writer.text("data").bytes(data).finish();
}

export function decodeForwarded(body: Buffer): ForwardedEvent {
  const event = new Fields(body, "a forwarded event");
  const path: string[] = [];
  for (const relay of itemsOf(event.needRaw("path"), "an event's path")) {
    if (path.push(checkId(textOf(relay) ?? "")) > PATH_LENGTH_MAX) throw new PeerError("an event's path is too long");
  }
  return { tag: checkTag(event.needText("tag")), data: event.needFields("data").packed, path };
}

/** As Salt marks the copy of an event that came through syndics. */
export const prefixOf = (path: string[]): string => path.map((relay) => `syndic/${relay}`).join("/");
