/** syndic = master + uplinks + outbox */
import type { SyndicSettings } from "../config/settings.ts";
import { jobsFromAbove } from "../jobs/from-above.ts";
import { startEvents } from "../jobs/start-events.ts";
import { StockTops } from "../jobs/stock-top/stock-tops.ts";
import { type Asker, MastersAbove } from "../link/up/asker.ts";
import type { Uplink } from "../link/up/uplink.ts";
import { startUplinks } from "../link/up/uplinks.ts";
import type { Role } from "./daemon.ts";
import { masterRole, wireMaster } from "./master.ts";

export function syndicRole({ master, uplink }: SyndicSettings): Role {
  return {
    ...masterRole(master),
    upstreams: uplink.masters.map(({ name }) => name),
    async wire(context, store) {
      let uplinks: Uplink[] = [];
      const askers = Promise.withResolvers<Asker[]>();
      const masters = new MastersAbove(askers.promise);
      const above = { relayId: uplink.id, uplinks: () => uplinks.map(({ status }) => status), masters };
      const core = await wireMaster(context, store, master, above);
      const stockTops = await StockTops.start(context, { master, uplink }, core);
      uplinks = await startUplinks(context, uplink, {
        store,
        relay: true,
        heartbeatSeconds: master.brine.heartbeat_seconds,
        compression: master.brine.link_compression,
        receive: jobsFromAbove(context, (job) => stockTops.take(job)),
        tree: core,
        stockTops,
        connected: startEvents(context, store, uplink, "syndic"),
      });
      askers.resolve(uplinks.map(({ asker }) => asker));
    },
  };
}
