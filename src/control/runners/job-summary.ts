/** A job as Salt's runners describe it. */
import { KEYWORDS_MARK } from "../../exec/argument-text.ts";
import { type Fields, itemsOf, kindOf } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { mapIn } from "./packed-map.ts";

const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** Undefined for a jid that is not a time. */
export const stampOf = (jid: string): string | undefined => /^\d{20}(?=$|_.)/.exec(jid)?.[0];

function startTime(jid: string): string {
  const [, year, month, day, ...time] = /(....)(..)(..)(..)(..)(..)(.*)/.exec(stampOf(jid) ?? "") ?? [];
  const monthName = MONTHS[Number(month) - 1];
  return monthName ? `${year}, ${monthName} ${day} ${time.slice(0, 3).join(":")}.${time[3]}` : "";
}

/** None if the field is not a list. */
export const itemsAt = (fields: Fields, key: string): Buffer[] =>
  fields.kind(key) === "array" ? [...itemsOf(fields.needRaw(key), key)] : [];

export function metadataOf(load: Fields): Buffer | undefined {
  const keywords = itemsAt(load, "arg").findLast((item) => kindOf(item) === "map" && mapIn(item)?.has(KEYWORDS_MARK));
  return load.raw("metadata") ?? mapIn(load.raw("kwargs"))?.raw("metadata") ?? mapIn(keywords)?.raw("metadata");
}

/** The values are packed. */
export function summaryOf(jid: string, load: Fields, minions: string[] = []): Record<string, Buffer> {
  const metadata = metadataOf(load);
  return {
    Function: load.raw("fun") ?? pack("unknown-function"),
    Arguments: load.raw("arg") ?? pack([]),
    Target: load.raw("tgt") ?? pack("unknown-target"),
    "Target-type": load.raw("tgt_type") ?? pack("list"),
    User: load.raw("user") ?? pack("root"),
    ...(metadata && { Metadata: metadata }),
    ...(minions.length > 0 && { Minions: pack(minions) }),
    StartTime: pack(startTime(jid)),
  };
}
