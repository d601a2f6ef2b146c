/** Checks and stores what a Brine peer sends up. An item that is wrong is refused alone, and its sender is told. */
import type { Context } from "../flow/context.ts";
import type { UpwardItem } from "../link/brine/messages.ts";
import type { BrinePeer, PeerHandlers } from "../link/down/brine-peers.ts";
import { decodeForecast } from "../link/forecast.ts";
import { decodeForwarded, type ForwardedEvent } from "../link/upward.ts";
import type { NewReturn, Numbered } from "../store/store.ts";
import { Fields } from "../wire/fields.ts";
import { checkId, checkJid } from "../wire/names.ts";
import { PeerError } from "../wire/peer-error.ts";
import type { FromBelow, RelayForecast } from "./from-below.ts";
import type { IntakeParts } from "./stock-intake.ts";

type Read<Entry> = (peer: BrinePeer, item: UpwardItem, body: Buffer) => Entry;

export function linkIntake({ warnings }: Context, { results, events, fromBelow }: IntakeParts): PeerHandlers["commit"] {
  return (peer, lane) => {
    const cursor = `${lane}/${peer.store}/${peer.id}`;

    async function commit<Entry>(items: UpwardItem[], read: Read<Entry>, add: (all: (Entry & Numbered)[]) => unknown) {
      const entries: (Entry & Numbered)[] = [];
      const refused: number[] = [];
      for (const item of items) {
        const [seq, , , body] = item;
        try {
          if (!body) throw new PeerError("it is larger than brine.memory allows");
          entries.push({ ...read(peer, item, body), position: { cursor, seq } });
        } catch (error) {
          if (!(error instanceof PeerError)) throw error;
          warnings.add("refused what a Brine peer sent", { id: peer.id, lane, cause: error.message });
          refused.push(seq);
        }
      }
      await add(entries);
      return refused;
    }

    if (lane === "control") {
      return (items) => commit(items, forecastReader(fromBelow), (all) => fromBelow.addForecasts(peer.id, all));
    }
    if (lane === "events") return (items) => commit(items, readEvent, (all) => events.fromBrinePeer(peer, all));
    const add = (all: NewReturn[]) => (peer.relay ? fromBelow.addReturns(peer.id, all) : results.addReturns(all));
    return (items) => commit(items, returnReader(fromBelow), add);
  };
}

const returnReader =
  (fromBelow: FromBelow): Read<NewReturn> =>
  (peer, [, jid, minion, , load], body) => {
    if (!peer.relay && minion !== peer.id) throw new PeerError("a minion may return only for itself");
    if (peer.relay) fromBelow.checkMinion(peer.id, checkId(minion ?? ""));
    const fields = new Fields(body, "a return");
    return {
      jid: checkJid(jid ?? ""),
      minion: checkId(minion ?? ""),
      // A stock master above would believe these over the names that were checked here.
      body: fields.has("id") || fields.has("jid") ? fields.rewrite(["id", "jid"]) : body,
      ...(load && { load: new Fields(load, "a job").packed }),
    };
  };

const forecastReader =
  (fromBelow: FromBelow): Read<RelayForecast> =>
  (peer, [, jid], body) => {
    if (!peer.relay) throw new PeerError("only a relay may say who will answer a job");
    return { jid: checkJid(jid ?? ""), forecast: fromBelow.checkForecast(peer.id, decodeForecast(body)) };
  };

const readEvent: Read<ForwardedEvent> = (peer, _item, body) => {
  const event = decodeForwarded(body);
  if (event.path.length > 0 && !(peer.relay && event.path[0] === peer.id)) {
    throw new PeerError("an event's path does not start with the relay that sent it");
  }
  return event;
};
