/** master = downlink + bus + jobs + content */
import type { MasterSettings } from "../config/settings.ts";
import { openBridge } from "../content/bridge/bridge.ts";
import { accessCalls } from "../control/access/calls.ts";
import { batchCalls } from "../control/batches/calls.ts";
import type { Call } from "../control/call.ts";
import { listenForEvents, resumeEventReaders } from "../control/events/sockets.ts";
import { jobCalls } from "../control/jobs/calls.ts";
import { keyCalls } from "../control/keys/calls.ts";
import { runnerCalls } from "../control/runners/calls.ts";
import { clearRequests } from "../control/salt/clear-requests.ts";
import { showPresence } from "../control/salt/presence-signs.ts";
import { StockCallers } from "../control/salt/stock-callers.ts";
import { listenForCommands } from "../control/socket/server.ts";
import { statusOf } from "../control/status.ts";
import { treeCalls } from "../control/tree/calls.ts";
import { watchRevocations } from "../fleet/revocation.ts";
import type { Context } from "../flow/context.ts";
import { keyNews } from "../jobs/key-news.ts";
import { LinkFeeds } from "../jobs/link-feeds.ts";
import { linkIntake } from "../jobs/link-intake.ts";
import { StockFanOut } from "../jobs/stock-fan-out.ts";
import { stockIntake } from "../jobs/stock-intake.ts";
import { Downlink } from "../link/down/downlink.ts";
import type { MastersAbove } from "../link/up/asker.ts";
import type { UplinkStatus } from "../link/up/uplink.ts";
import type { Store } from "../store/store.ts";
import type { Role } from "./daemon.ts";
import { wireFleet } from "./fleet.ts";
import { wireJobs } from "./jobs.ts";
import { wireSite } from "./site/site.ts";

/** What a syndic adds. */
export interface Above {
  relayId: string;
  masters: MastersAbove;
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

  const bridge = await openBridge(context, settings);
  const fleet = { ...(await wireFleet(context, store, settings, above?.relayId)), bridge };
  resumeEventReaders(context, settings, fleet.bus);
  const core = { ...(await wireJobs(context, settings, fleet)), uplinks: () => above?.uplinks() ?? [] };
  const { bus, keys, relays, presence, subtree, questions } = core;

  const feeds = await LinkFeeds.start(context, store);
  const downlink = await Downlink.open(context, settings, core, {
    ...keyNews(context, settings, core),
    mayRelay: (id) => relays.mayRelay(id),
    joined: (peer, after) =>
      [relays, presence, subtree, questions, feeds, core.wanted].map((part) => part.joined(peer, after)),
    commit: linkIntake(context, core),
  });
  await watchRevocations(context, settings, { ...core, downlink });
  await StockFanOut.start(context, { ...core, downlink });
  const status = async (): Promise<Record<string, unknown>> => ({
    accepted_keys: keys.count,
    brine_peers: downlink.peers.count,
    stock_subscribers: downlink.subscribers.count,
    capacity: downlink.seats.figures,
    event_readers: bus.readerCount,
    uplinks: core.uplinks(),
    bridge: bridge.status(),
    ...site.status(),
    ...(await statusOf(context, store)),
  });
  const site = await wireSite(context, settings, { ...core, mastersAbove: above?.masters, calls: () => calls, status });
  const calls: Call[] = [
    ...jobCalls(core),
    ...[accessCalls, keyCalls, runnerCalls, treeCalls].flatMap((each) => each(context, settings, core)),
    ...(await batchCalls(context, settings, core)),
    ...site.calls,
  ];

  const stockCallers = new StockCallers(context, settings, core, site.jobCache);

  // The ports come first: if another master holds them, its Unix sockets must be left alone.
  downlink.listen({
    sealed: new Map([...site.requests, ...Object.entries(stockIntake(context, core))]),
    clear: await clearRequests(context, settings, core, stockCallers, site.clear),
    pillar: site.pillar,
  });
  listenForEvents(context, settings, bus, core.events);
  listenForCommands(context, settings, { ...core, calls, status });
  site.start();
  await showPresence(context, settings);
  return core;
}
