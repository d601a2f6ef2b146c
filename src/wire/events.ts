/** An event as Salt's event sockets carry it: the tag, two newlines, then the packed data. */
import { bytesOf, Fields } from "./fields.ts";
import { type Frame, frame, NO_HEAD } from "./frames.ts";
import { PeerError } from "./peer-error.ts";
import { type Packable, Writer } from "./writer.ts";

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

/** The tag of a job's return, or with no minion of the job itself. */
export const jobTag = (jid: string, minion: string | null): string =>
  minion === null ? `salt/job/${jid}/new` : `salt/job/${jid}/ret/${minion}`;

const writer = new Writer();
const FRAME_START = frame(NO_HEAD, Buffer.alloc(0));

/** The event's frame, with `data` changed as by `Fields.rewrite`, and where in it the data starts. */
export function spliceEvent(tag: string, data: Fields, drop: readonly string[], set?: Record<string, Packable>) {
  const bodyAt = writer.begin().bytes(FRAME_START).openBin();
  const dataAt = writer.utf8(tag).utf8(TAG_END).length;
  return { frame: data.writeTo(writer, drop, set).closeBin(bodyAt).finish(), dataAt };
}

/** The same data under another tag. */
export function retag(event: { frame: Buffer; dataAt: number }, tag: string) {
  const bodyAt = writer.begin().bytes(FRAME_START).openBin();
  const dataAt = writer.utf8(tag).utf8(TAG_END).length;
  return { frame: writer.bytes(event.frame, event.dataAt).closeBin(bodyAt).finish(), dataAt };
}

export const encodeEvent = ({ tag, data }: SaltEvent): Buffer =>
  spliceEvent(tag, new Fields(data, "an event's data"), []).frame;

export function decodeEvent({ body }: Frame): SaltEvent {
  const bytes = bytesOf(body);
  const tagEnd = bytes?.indexOf(TAG_END) ?? -1;
  if (!bytes || tagEnd < 0) throw new PeerError("an event has no tag");
  const data = new Fields(bytes.subarray(tagEnd + TAG_END.length), "an event's data");
  return { tag: checkTag(bytes.toString("utf8", 0, tagEnd)), data: data.packed };
}

const stamped = { second: Number.NaN, text: "" };

/** UTC with microseconds, as in `_stamp`. */
export function formatStamp(wallMs: number): string {
  const second = Math.floor(wallMs / 1000);
  if (second !== stamped.second) Object.assign(stamped, { second, text: new Date(wallMs).toISOString().slice(0, -4) });
  return stamped.text + String(1e6 + Math.floor((wallMs - second * 1000) * 1000)).slice(1);
}
