/** minion = uplinks + outbox + executor */
import type { MinionSettings } from "../config/settings.ts";
import { Executor } from "../exec/executor.ts";
import { jobsFromAbove } from "../jobs/from-above.ts";
import { startEvents } from "../jobs/start-events.ts";
import { startUplinks } from "../link/up/uplinks.ts";
import { pack } from "../wire/msgpack.ts";
import type { Role } from "./daemon.ts";

export function minionRole(settings: MinionSettings, grains: Record<string, unknown>): Role {
  const { uplink, brine } = settings;
  return {
    brine,
    upstreams: uplink.masters.map(({ name }) => name),
    keepSeconds: settings.keep_jobs_seconds,
    keepDelivered: settings.cache_jobs,
    async wire(context, store) {
      const executor = await Executor.start(context, store, { id: uplink.id, grains });
      await startUplinks(context, uplink, {
        store,
        relay: false,
        grains: pack(grains),
        heartbeatSeconds: brine.heartbeat_seconds,
        compression: brine.link_compression,
        receive: jobsFromAbove(context, (job) => executor.take(job)),
        connected: startEvents(context, store, uplink, "minion"),
      });
    },
  };
}
