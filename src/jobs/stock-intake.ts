/** The requests with which stock minions and syndics send things up. Each reply follows the commit. */
import type { Relays } from "../fleet/relays.ts";
import type { Context } from "../flow/context.ts";
import { runSliced } from "../flow/sliced.ts";
import type { SealedHandler } from "../link/down/router.ts";
import { forecastOf } from "../link/forecast.ts";
import type { ForwardedEvent } from "../link/upward.ts";
import { checkTag } from "../wire/events.ts";
import { Fields, itemsOf } from "../wire/fields.ts";
import { NIL, packMap } from "../wire/msgpack.ts";
import { isValidJid } from "../wire/names.ts";
import { LARGE_BYTES } from "../wire/parts.ts";
import type { Events } from "./events.ts";
import type { FromBelow, RelayForecast } from "./from-below.ts";
import type { Results } from "./results.ts";
import { minionReturn, syndicReturns, withoutRequestInSlices } from "./stock-returns.ts";
import { splitTag } from "./tags.ts";

/** A stock syndic's batches have no limit, and others wait while one is committed. */
const RETURNS_PER_COMMIT = 2000;
const JOB_ANNOUNCEMENT = /^salt\/job\/([^/]+)\/new$|^(\d{20}(?:_\w+)?)$/;

export interface IntakeParts {
  results: Results;
  events: Events;
  relays: Relays;
  fromBelow: FromBelow;
  newJid(): string;
}

const acknowledgement = (): Buffer => NIL;

export function stockIntake(
  { io, warnings }: Context,
  { results, events, relays, fromBelow, newJid }: IntakeParts,
): Record<string, SealedHandler> {
  /** A syndic that gets no reply keeps what it has, and tries again. */
  function admitRelay(id: string): void {
    if (!relays.mayRelay(id)) throw new Error(`the key ${id} is not approved as a relay`);
    relays.sawRelay(id, "stock");
  }

  async function addLargeReturn(load: Fields, sender: string): Promise<Buffer> {
    const body = await runSliced(io.clock, withoutRequestInSlices(load));
    return results.addReturns([minionReturn(load, sender, newJid, body)]).then(acknowledgement);
  }

  return {
    _return(load, sender) {
      relays.sawMinion(sender);
      if (load.packed.length > LARGE_BYTES) return addLargeReturn(load, sender);
      return results.addReturn(minionReturn(load, sender, newJid)).then(acknowledgement);
    },

    async _syndic_return(load, id) {
      admitRelay(id);
      const skip = (cause: string): void => warnings.add("skipped returns from a stock relay", { id, cause });
      const returns = syndicReturns(load, skip, (minion) => fromBelow.checkMinion(id, minion));
      for (let at = 0; at < returns.length; at += RETURNS_PER_COMMIT) {
        await fromBelow.addReturns(id, returns.slice(at, at + RETURNS_PER_COMMIT));
      }
      return NIL;
    },

    _minion_event(load, sender) {
      const received = eventsIn(load, sender);
      const tag = load.text("tag");
      if (received.some(({ path }) => path.length > 0)) admitRelay(sender);
      if (tag === `salt/syndic/${sender}/start` && relays.mayRelay(sender)) admitRelay(sender);
      if (tag === `salt/minion/${sender}/start`) relays.sawMinion(sender);

      const forecasts = received.flatMap((event) => forecastIn(event, fromBelow) ?? []);
      // A forecast only shortens a wait, so it is not worth an unanswered request.
      const noted = forecasts.length > 0 && fromBelow.addForecasts(sender, forecasts).catch(() => {});
      const queued = events.fromStockPeer(sender, received);
      return (noted ? Promise.all([noted, queued]) : queued).then(acknowledgement);
    },
  };
}

/** For a single event, Salt fires the whole request. */
function eventsIn(load: Fields, sender: string): ForwardedEvent[] {
  if (load.kind("events") !== "array") {
    return [{ tag: checkTag(load.needText("tag")), data: load.rewrite(["tok", "nonce", "sig"]), path: [] }];
  }
  const pretag = load.text("pretag");
  const path = pretag === `syndic/${sender}` ? [sender] : [];
  return [...itemsOf(load.needRaw("events"), "a list of events")].flatMap((packed) => {
    const event = new Fields(packed, "an event");
    const tag = event.needText("tag");
    const given = event.raw("data") ?? packed;
    const data = event.has("data") && event.kind("data") !== "map" ? packMap({}, { data: given }) : given;
    const tags = pretag && path.length === 0 ? [tag, `${pretag}/${tag}`] : [tag];
    return tags.map((each) => ({ tag: checkTag(each), data: new Fields(data, "an event's data").packed, path }));
  });
}

/** A stock relay tells whom it matched by passing on its own master's announcement of the job. */
function forecastIn({ tag, data, path: [relay] }: ForwardedEvent, fromBelow: FromBelow): RelayForecast | undefined {
  if (relay === undefined) return undefined;
  const { relays: nested, bare } = splitTag(tag);
  const match = JOB_ANNOUNCEMENT.exec(bare);
  const jid = match?.[1] ?? match?.[2];
  if (jid === undefined || !isValidJid(jid)) return undefined;
  const listed = new Fields(data, "an event's data").value("minions");
  if (!Array.isArray(listed)) return undefined;
  const minions = listed.filter((id) => typeof id === "string").sort();
  // A stock master counts the syndics below it among its minions.
  return {
    jid,
    forecast: fromBelow.checkForecast(relay, forecastOf({ relay, minions, open: true, dismissed: nested })),
  };
}
