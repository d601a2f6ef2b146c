/** master = downlink + bus + jobs + content */
import type { MasterSettings } from "../config/settings.ts";
import { contentRequests } from "../content/requests.ts";
import { listenForEvents } from "../control/events/sockets.ts";
import { clearPublish } from "../control/salt/clear-publish.ts";
import { showPresence } from "../control/salt/presence-signs.ts";
import { listenForCommands } from "../control/socket/server.ts";
import { statusOf } from "../control/status.ts";
import { Keys } from "../fleet/keys.ts";
import { Relays } from "../fleet/relays.ts";
import { watchRevocations } from "../fleet/revocation.ts";
import { Bus } from "../flow/bus.ts";
import type { Context } from "../flow/context.ts";
import { Events } from "../jobs/events.ts";
import { jidMaker } from "../jobs/jids.ts";
import { keyNews } from "../jobs/key-news.ts";
import { LinkFeeds } from "../jobs/link-feeds.ts";
import { linkIntake } from "../jobs/link-intake.ts";
import { Publisher } from "../jobs/publisher.ts";
import { Results } from "../jobs/results.ts";
import { StockFanOut } from "../jobs/stock-fan-out.ts";
import { stockIntake } from "../jobs/stock-intake.ts";
import { Downlink } from "../link/down/downlink.ts";
import type { UplinkStatus } from "../link/up/uplink.ts";
import type { Store } from "../store/store.ts";
import { pack } from "../wire/msgpack.ts";
import type { Role } from "./daemon.ts";

/** What a syndic adds. */
export interface Above {
  relayId: string;
  uplinks(): UplinkStatus[];
}

export function masterRole(settings: MasterSettings): Role {
  const { brine, keep_jobs_seconds: keepSeconds, job_cache: keepDelivered } = settings;
  return { brine, keepSeconds, keepDelivered, upstreams: [], wire: (...parts) => wireMaster(...parts, settings) };
}

export async function wireMaster(context: Context, store: Store, settings: MasterSettings, above?: Above) {
  const { io } = context;
  await io.files.makeDirectory(settings.cachedir, 0o755);
  await io.files.makeDirectory(settings.sock_dir, 0o755);

  const newJid = jidMaker(io.clock);
  const bus = new Bus(context, settings.max_event_size);
  const keys = await Keys.open(context, settings);
  const relays = await Relays.open(context, settings.syndic_dir, { store, keys });
  const core = { store, bus, keys, relays, relayId: above?.relayId };
  const publisher = new Publisher(settings, core);
  const events = new Events(context, settings.brine.forward_events, core);
  const intake = { results: new Results(context, store, bus), events, relays };

  const feeds = await LinkFeeds.start(context, store, relays);
  const downlink = await Downlink.open(context, settings, core, {
    ...keyNews(context, settings, { events, publisher }, newJid),
    joined: (peer, after) => feeds.add(peer, after),
    commit: linkIntake(context, intake),
  });
  await watchRevocations(context, settings, { ...core, downlink });
  await StockFanOut.start(context, settings, { ...core, downlink });

  // The ports come first: if another master holds them, its Unix sockets must be left alone.
  downlink.listen({
    sealed: new Map(Object.entries({ ...contentRequests(io, settings), ...stockIntake(context, intake, newJid) })),
    clear: new Map([["publish", await clearPublish(context, settings, publisher, newJid)]]),
    pillar: async () => pack({}),
  });
  listenForEvents(context, settings, bus, events);
  listenForCommands(context, settings.sock_dir, {
    store,
    publisher,
    status: async () => ({
      accepted_keys: keys.count,
      brine_peers: downlink.peers.count,
      stock_subscribers: downlink.subscribers.count,
      event_readers: bus.readerCount,
      uplinks: above?.uplinks() ?? [],
      ...(await statusOf(context, store)),
    }),
  });
  await showPresence(context, settings);
  return publisher;
}
