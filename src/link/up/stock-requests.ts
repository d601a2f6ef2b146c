/** Outbox items as the requests that a stock master expects. */
import type { OutboxItem } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { pack, packMap, spliceArray, spliceMap } from "../../wire/msgpack.ts";
import { decodeForecast } from "../forecast.ts";
import { decodeForwarded, prefixOf } from "../upward.ts";
import type { Remark } from "./spokesman.ts";

const request = (values: Record<string, unknown>, packed: Record<string, Buffer>): Fields =>
  new Fields(packMap(values, packed), "a request");

/** A minion's own return. */
export function returnRequest({ jid, body }: OutboxItem): Fields {
  return new Fields(new Fields(body, "a return").rewrite([], { cmd: pack("_return"), jid: pack(jid) }), "a request");
}

/** Every field of a minion's return is kept. An entry without `fun` can make the master abandon the batch. */
export function syndicReturnRequest(relay: string, items: OutboxItem[]): Fields {
  const entries = [...Map.groupBy(items, ({ jid }) => jid)].map(([jid, returns]) => {
    const [{ body, load }] = returns as [OutboxItem];
    const fun = new Fields(body, "a return").raw("fun") ?? pack("");
    // A record replaces the master's own, so it is sent only for a job that the master does not know.
    const record = load ? new Fields(load, "a job").rewrite([], { jid: pack(jid) }) : pack({});
    const bodies = spliceMap(returns.map((item) => [item.minion ?? "", item.body]));
    return packMap({ id: relay, jid }, { fun, load: record, return: bodies });
  });
  return request({ cmd: "_syndic_return" }, { load: spliceArray(entries) });
}

/** An entry with no returns makes the master note that this key is a syndic, and do nothing else. */
export const syndicMarker = (relay: string): unknown => ({ id: relay, jid: "0".repeat(20), fun: "", return: {} });

/** Stands in for a job's record where the store has none. The master needs only its `tgt`. */
export function minimalRecord({ minion, body }: OutboxItem): Buffer {
  const fun = new Fields(body, "a return").raw("fun") ?? pack("");
  return packMap({ tgt: [minion], tgt_type: "list", arg: [] }, { fun });
}

const prefixIn = ({ body }: OutboxItem): string => prefixOf(decodeForwarded(body).path);

/** A request has one prefix, so it takes only the first events, as far as they came by the same path. */
export function alike(events: OutboxItem[]): OutboxItem[] {
  const prefixes = events.map(prefixIn);
  const other = prefixes.findIndex((prefix) => prefix !== prefixes[0]);
  return other < 0 ? events : events.slice(0, other);
}

export function eventsRequest(items: OutboxItem[]): Fields {
  const events = items.map(({ body }) => decodeForwarded(body));
  const packed = spliceArray(events.map(({ tag, data }) => packMap({ tag }, { data })));
  return request({ cmd: "_minion_event", pretag: prefixOf(events[0]?.path ?? []) || null }, { events: packed });
}

export function remarksRequest(remarks: Remark[]): Fields {
  const events = remarks.map(({ tag, data }) => ({ tag, data }));
  return request({ cmd: "_minion_event", pretag: remarks[0]?.pretag ?? null, events }, {});
}

/** For jobs that no spokesman follows. The `salt` command adds these minions to those that it waits for. */
export function forecastsRequest(items: OutboxItem[]): Fields | undefined {
  const remarks = items.flatMap(({ jid, body }) => {
    const { relay, minions } = decodeForecast(body);
    return minions.length > 0 ? [{ tag: `syndic/${relay}/${jid}`, data: { minions } }] : [];
  });
  return remarks.length > 0 ? remarksRequest(remarks) : undefined;
}
