/** Checks and stores what a Brine peer sends up. An item that is wrong is refused alone, and its sender is told. */
import type { Context } from "../flow/context.ts";
import type { UpwardItem } from "../link/brine/messages.ts";
import type { BrinePeer, PeerHandlers } from "../link/down/brine-peers.ts";
import { decodeForecast } from "../link/forecast.ts";
import { decodeForwarded, type ForwardedEvent } from "../link/upward.ts";
import type { Numbered } from "../store/store.ts";
import { expand, expansionOf } from "../wire/compact.ts";
import { Fields } from "../wire/fields.ts";
import { checkId, checkJid } from "../wire/names.ts";
import { PeerError } from "../wire/peer-error.ts";
import type { FromBelow, RelayForecast } from "./from-below.ts";
import type { Arrival } from "./results.ts";
import type { IntakeParts } from "./stock-intake.ts";

/** Compact returns are expanded to be checked, and held so until they are announced. */
const EXPANDED_BYTES_PER_COMMIT = 1024 * 1024;

type Read<Entry> = (peer: BrinePeer, item: UpwardItem, body: Buffer) => Entry;

export function linkIntake(context: Context, { results, events, fromBelow }: IntakeParts): PeerHandlers["commit"] {
  const quota = context.budget.quotas.requests;

  return (peer, lane) => {
    const cursor = `${lane}/${peer.store}/${peer.id}`;

    async function commit<Entry extends Numbered>(
      items: UpwardItem[],
      read: Read<Entry>,
      add: (all: Entry[]) => unknown,
    ) {
      const refused: number[] = [];
      function readAll(batch: UpwardItem[]): Entry[] {
        const entries: Entry[] = [];
        for (const item of batch) {
          const [seq, , , body] = item;
          try {
            if (!body) throw new PeerError("it is larger than brine.memory allows");
            const entry = read(peer, item, body);
            entry.position = { cursor, seq };
            entries.push(entry);
          } catch (error) {
            if (!(error instanceof PeerError)) throw error;
            context.warnings.add("refused what a Brine peer sent", { id: peer.id, lane, cause: error.message });
            refused.push(seq);
          }
        }
        return entries;
      }
      for (let next = 0; next < items.length; ) {
        const first = next;
        let expandedBytes = 0;
        while (next < items.length && expandedBytes < EXPANDED_BYTES_PER_COMMIT) {
          const [, , , body] = items[next++] as UpwardItem;
          if (body) expandedBytes += expansionOf(body);
        }
        await quota.inTurn(expandedBytes, () => add(readAll(items.slice(first, next))));
      }
      return refused;
    }

    if (lane === "control") {
      return (items) => commit(items, forecastReader(fromBelow), (all) => fromBelow.addForecasts(peer.id, all));
    }
    if (lane === "events") return (items) => commit(items, readEvent, (all) => events.fromBrinePeer(peer, all));
    const add = (all: Arrival[]) => (peer.relay ? fromBelow.addReturns(peer.id, all) : results.addReturns(all));
    return (items) => commit(items, returnReader(fromBelow), add);
  };
}

const returnReader =
  (fromBelow: FromBelow): Read<Arrival> =>
  (peer, [, jid, minion, , load], body) => {
    if (!peer.relay && minion !== peer.id) throw new PeerError("a minion may return only for itself");
    const id = checkId(minion ?? "");
    if (peer.relay) fromBelow.checkMinion(peer.id, id);
    const fields = new Fields(expand(body), "a return");
    const record = load ? new Fields(load, "a job").packed : undefined;
    // A stock master above would believe these over the names that were checked here.
    const renamed = fields.has("id") || fields.has("jid") ? fields.rewrite(["id", "jid"]) : undefined;
    return {
      jid: checkJid(jid ?? ""),
      minion: id,
      load: record,
      body: renamed ?? body,
      fields: renamed ? undefined : fields,
    };
  };

const forecastReader =
  (fromBelow: FromBelow): Read<RelayForecast> =>
  (peer, [, jid], body) => {
    if (!peer.relay) throw new PeerError("only a relay may say who will answer a job");
    return { jid: checkJid(jid ?? ""), forecast: fromBelow.checkForecast(peer.id, decodeForecast(body)) };
  };

const readEvent: Read<ForwardedEvent & Numbered> = (peer, _item, body) => {
  const event = decodeForwarded(body);
  if (event.path.length > 0 && !(peer.relay && event.path[0] === peer.id)) {
    throw new PeerError("an event's path does not start with the relay that sent it");
  }
  return event;
};
