/**
 * A message on a lane that goes up: a msgpack list of items. By hand, a small return takes 0.2 µs to write and 0.4 µs to
 * read, against 1.2 and 1.3 through msgpackr and zod.
 */
import { PeerError } from "../../wire/peer-error.ts";
import { newHead, readHead, skipValue } from "../../wire/scan.ts";
import type { UpwardItem } from "./messages.ts";

const MARKER = { nil: 0xc0, bin32: 0xc6, float64: 0xcb, uint32: 0xce, str16: 0xda, array16: 0xdc, fiveValues: 0x95 };
/** A value this large is sent from where it is. */
const COPIED_BYTES_MAX = 16 * 1024;
/** An item's markers and lengths, and its number. */
const ITEM_BYTES = 1 + 9 + 3 + 3 + 5 + 5;

const copiedBytes = (value: Buffer | null): number => (value && value.length <= COPIED_BYTES_MAX ? value.length : 0);

/** Gives the message in parts. */
export function packUpwardItems(items: UpwardItem[]): Buffer[] {
  let bytesMax = 3;
  for (const [, jid, minion, body, load] of items) {
    bytesMax += ITEM_BYTES + 3 * ((jid?.length ?? 0) + (minion?.length ?? 0)) + copiedBytes(body) + copiedBytes(load);
  }
  const out = Buffer.allocUnsafe(bytesMax);
  const parts: Buffer[] = [];
  let from = 0;
  let at = 0;

  const putText = (text: string | null): void => {
    out[at++] = text === null ? MARKER.nil : MARKER.str16;
    if (text === null) return;
    const length = out.write(text, at + 2);
    at = out.writeUInt16BE(length, at) + length;
  };
  const putBytes = (value: Buffer | null): void => {
    out[at++] = value ? MARKER.bin32 : MARKER.nil;
    if (!value) return;
    at = out.writeUInt32BE(value.length, at);
    if (value.length <= COPIED_BYTES_MAX) {
      out.set(value, at);
      at += value.length;
    } else {
      parts.push(out.subarray(from, at), value);
      from = at;
    }
  };

  out[at++] = MARKER.array16;
  at = out.writeUInt16BE(items.length, at);
  for (const [seq, jid, minion, body, load] of items) {
    out[at++] = MARKER.fiveValues;
    out[at++] = seq < 2 ** 32 ? MARKER.uint32 : MARKER.float64;
    at = seq < 2 ** 32 ? out.writeUInt32BE(seq, at) : out.writeDoubleBE(seq, at);
    putText(jid);
    putText(minion);
    putBytes(body);
    putBytes(load);
  }
  return at > from ? [...parts, out.subarray(from, at)] : parts;
}

const head = newHead();

/** Bodies and loads are slices of the message. Values after an item's fifth are a later release's, and are passed over. */
export function readUpwardItems(message: Buffer, itemsMax: number): UpwardItem[] {
  let at = 0;
  const malformed = (what: string): PeerError => new PeerError(`a Brine peer's message is malformed: ${what}`);
  const enterList = (): number => {
    if (!readHead(message, at, head) || head.kind !== "array") throw malformed("a list is missing");
    at = head.bodyAt;
    return head.size;
  };
  /** Passes a value of this kind, and says false for nil. */
  const pass = (kind: "str" | "bin"): boolean => {
    const whole = readHead(message, at, head) && head.bodyAt + head.size <= message.length;
    if (!whole || (head.kind !== kind && head.kind !== "nil")) throw malformed(`an item lacks a ${kind} value`);
    at = head.bodyAt + head.size;
    return head.kind === kind;
  };
  const text = (): string | null => (pass("str") ? message.toString("utf8", head.bodyAt, at) : null);
  const bytes = (): Buffer | null => (pass("bin") ? message.subarray(head.bodyAt, at) : null);
  const seq = (): number => {
    const marker = message[at] ?? MARKER.nil;
    const whole = readHead(message, at, head) && head.bodyAt + head.size <= message.length;
    const number = whole ? unsignedAt(message, marker, head.bodyAt) : -1;
    if (!Number.isSafeInteger(number) || number < 0) throw malformed("an item lacks its number");
    at = head.bodyAt + head.size;
    return number;
  };

  const count = enterList();
  if (count > itemsMax) throw new PeerError(`a message has over ${itemsMax} items`);
  const items: UpwardItem[] = [];
  while (items.length < count) {
    const values = enterList();
    if (values < 5) throw malformed("an item is short");
    items.push([seq(), text(), text(), bytes(), bytes()]);
    for (let value = 5; value < values; value++) at = skipValue(message, at);
  }
  if (at !== message.length) throw malformed("stray bytes follow it");
  return items;
}

/** Negative for any other value. msgpackr writes a number past 32 bits as a float. */
function unsignedAt(bytes: Buffer, marker: number, bodyAt: number): number {
  if (marker < 0x80) return marker;
  if (marker >= 0xcc && marker <= MARKER.uint32) return bytes.readUIntBE(bodyAt, 1 << (marker - 0xcc));
  if (marker === 0xcf) return Number(bytes.readBigUInt64BE(bodyAt));
  return marker === MARKER.float64 ? bytes.readDoubleBE(bodyAt) : -1;
}
