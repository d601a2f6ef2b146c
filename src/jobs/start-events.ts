/** The events with which a minion or syndic tells each master, once, that it has started. */
import type { UplinkSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import { encodeForwarded } from "../link/upward.ts";
import type { Store } from "../store/store.ts";
import { pack } from "../wire/msgpack.ts";

/** Returns what to call whenever an uplink has connected. */
export function startEvents(
  { io, life }: Context,
  store: Store,
  { id, enable_legacy_startup_events }: UplinkSettings,
  as: "minion" | "syndic",
): (upstream: string) => void {
  const tags = [...(enable_legacy_startup_events ? [`${as}_start`] : []), `salt/${as}/${id}/start`];
  const text = `${as === "minion" ? "Minion" : "Syndic"} ${id} started at ${new Date(io.clock.now()).toUTCString()}`;
  const bodies = tags.map((tag) => {
    return encodeForwarded({ tag, data: pack({ id, cmd: "_minion_event", pretag: null, data: text, tag }), path: [] });
  });

  const told = new Map<string, boolean>();
  const telling = life.pump("queueing the start events", async () => {
    for (const [upstream, done] of told) {
      if (!done) await store.addEvents(bodies.map((body) => ({ body, upstream })));
      told.set(upstream, true);
    }
    return false;
  });
  return (upstream) => {
    told.getOrInsert(upstream, false);
    telling.wake();
  };
}
