/** What this master's own store says of a job. */

import type { Context } from "../../../flow/context.ts";
import { nextTurn } from "../../../io/timing.ts";
import { absence } from "../../../jobs/absence.ts";
import { Tally } from "../../../jobs/tally.ts";
import { decodeForecast } from "../../../link/forecast.ts";
import type { Store, StoredJob } from "../../../store/store.ts";
import { Fields } from "../../../wire/fields.ts";
import { spliceMap } from "../../../wire/msgpack.ts";
import type { Core } from "../../core.ts";
import type { JobRecord } from "../procedures.ts";
import { breakBefore, lowerRelays, nameOf } from "./below.ts";

const ECHOED = { fun: "fun", arg: "fun_args", user: "user" };

/** A job that is known only from its returns is described by one of them. Undefined if nothing is left of it. */
export async function loadOf(store: Store, { jid, load }: StoredJob): Promise<Buffer | undefined> {
  if (load) return load;
  const [first] = await store.returnsOf(jid, "", { items: 1, bytes: 1 });
  const result = first && new Fields(first.body, "a return");
  if (!result) return undefined;
  const echoed = Object.entries(ECHOED).filter(([, field]) => result.has(field));
  return spliceMap(echoed.map(([key, field]) => [key, result.needRaw(field)]));
}

/** Undefined if the job has no forecast here, because it began below. */
export async function expectedOf(
  { io }: Context,
  core: Core,
  jid: string,
): Promise<Omit<JobRecord, "load"> | undefined> {
  const forecasts = await core.store.forecastsOf(jid);
  if (forecasts.length === 0) return undefined;
  const tally = new Tally();
  for (const forecast of forecasts) {
    tally.addForecast(decodeForecast(forecast));
    await nextTurn(io.clock);
  }

  // A relay that is cut off cannot say what became of its minions.
  const lower = lowerRelays(core);
  const awaited = tally.awaitedRelays;
  const watchers = new Set(tally.claims.values().flatMap((claims) => claims.map(({ watcher }) => watcher)));
  for (const relay of lower) {
    const [name, broken] = [nameOf(relay), breakBefore(relay, lower)];
    const why = broken ? absence("unreachable", { relay: nameOf(broken), since: broken.link.since }) : undefined;
    if (awaited.includes(name)) {
      const { minions, whole } = await core.source.explain({ jid, relay: name });
      tally.abandonRelay(name, why ?? absence("unreachable", { relay: name }), minions, whole);
    } else if (why && watchers.has(name)) {
      tally.abandon(name, why);
    }
  }

  const reasons = tally.pending();
  const minions = [...reasons.keys()].sort();
  const unreturned = await core.store.unreturned(jid, minions);
  return {
    minions,
    absent: unreturned.map((id) => [id, reasons.get(id) ?? absence("unknown")]),
    unreachable: [...tally.unreachable.keys()],
  };
}
