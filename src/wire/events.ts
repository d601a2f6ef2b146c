/** An event as Salt's event sockets carry it: the tag, two newlines, then the packed data. */
import { bytesOf, Fields } from "./fields.ts";
import { type Frame, frame, NO_HEAD } from "./frames.ts";
import { packBytes } from "./msgpack.ts";
import { PeerError } from "./peer-error.ts";

const TAG_END = "\n\n";
const TAG_CHARS_MAX = 4096;

export interface SaltEvent {
  tag: string;
  /** A packed map. */
  data: Buffer;
}

/** A tag that held the separator would let its sender forge the data of another tag. */
export function checkTag(tag: string): string {
  if (tag.length > TAG_CHARS_MAX) throw new PeerError(`an event's tag is over ${TAG_CHARS_MAX} characters`);
  if (`${tag}\n`.includes(TAG_END)) throw new PeerError("an event's tag holds an empty line");
  return tag;
}

export function encodeEvent({ tag, data }: SaltEvent): Buffer {
  return frame(NO_HEAD, packBytes(Buffer.from(tag + TAG_END), data));
}

export function decodeEvent({ body }: Frame): SaltEvent {
  const bytes = bytesOf(body);
  const tagEnd = bytes?.indexOf(TAG_END) ?? -1;
  if (!bytes || tagEnd < 0) throw new PeerError("an event has no tag");
  const data = new Fields(bytes.subarray(tagEnd + TAG_END.length), "an event's data");
  return { tag: checkTag(bytes.toString("utf8", 0, tagEnd)), data: data.packed };
}

/** UTC with microseconds, as in `_stamp`. */
export function formatStamp(wallMs: number): string {
  const micros = String(Math.floor((wallMs % 1) * 1000)).padStart(3, "0");
  return new Date(wallMs).toISOString().slice(0, -1) + micros;
}
