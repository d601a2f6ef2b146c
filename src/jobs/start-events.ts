/** The events with which a minion or syndic tells each master, once, that it has started. */
import { z } from "zod";
import type { UplinkSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import { encodeForwarded } from "../link/upward.ts";
import type { Store } from "../store/store.ts";
import { pack } from "../wire/msgpack.ts";

/** By master: whether the events are in its outbox yet. */
const Told = z.array(z.tuple([z.string(), z.boolean()]));

/** Returns what to call whenever an uplink has connected. */
export function startEvents(
  { io, life, handover }: Context,
  store: Store,
  { id, enable_legacy_startup_events }: UplinkSettings,
  as: "minion" | "syndic",
): (upstream: string) => void {
  const tags = [...(enable_legacy_startup_events ? [`${as}_start`] : []), `salt/${as}/${id}/start`];
  const text = `${as === "minion" ? "Minion" : "Syndic"} ${id} started at ${new Date(io.clock.now()).toUTCString()}`;
  const bodies = tags.map((tag) => {
    return encodeForwarded({ tag, data: pack({ id, cmd: "_minion_event", pretag: null, data: text, tag }), path: [] });
  });

  // A restart in place is no start, unless it brings another id.
  const name = `start events of ${as} ${id}`;
  const told = new Map(handover.kept(name, Told));
  handover.keep(name, () => [...told]);
  const telling = life.pump("queueing the start events", async () => {
    for (const [upstream, done] of told) {
      if (!done) await store.addEvents(bodies.map((body) => ({ body, upstream })));
      told.set(upstream, true);
    }
    return false;
  });
  life.drainUntil(() => !life.restarting || telling.idle);
  telling.wake();
  return (upstream) => {
    told.getOrInsert(upstream, false);
    telling.wake();
  };
}
