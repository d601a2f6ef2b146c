/** What every role runs on: a context and a store, from the start to a clean stop or a restart in place. */
import type { BrineSettings } from "../config/settings.ts";
import { RestartDesk, type Restarts } from "../control/restart/desk.ts";
import { type Context, closeContext, openContext } from "../flow/context.ts";
import type { Estate } from "../flow/estate.ts";
import type { Succession } from "../flow/handover.ts";
import type { Io } from "../io/io.ts";
import type { Log } from "../observe/log.ts";
import { keepHouse } from "../store/housekeeping.ts";
import type { StoreThread } from "../store/sqlite/calls.ts";
import { openSqliteStore } from "../store/sqlite/open.ts";
import type { Store } from "../store/store.ts";

export interface Host {
  io: Io;
  log: Log;
  startStoreThread(): StoreThread;
  /** Without it, the daemon cannot be restarted in place. */
  restarts?: Restarts & Succession;
}

/** A daemon that has stopped for a restart in place. Its sockets are still open. */
export interface Departure {
  /** Call with no turn of the event loop left before the program is replaced. */
  estate(): Estate;
  /** For a restart that has become a stop. */
  abandon(): Promise<void>;
}

export interface Role {
  brine: BrineSettings;
  /** The masters above, by their names in the config. */
  upstreams: string[];
  keepSeconds: number;
  keepDelivered: boolean;
  wire(context: Context, store: Store): Promise<unknown>;
}

/** Runs until `stop` resolves, or a restart. If its store is found damaged, the role starts over with a new one. */
export async function runDaemon(host: Host, role: Role, stop: Promise<unknown>): Promise<Departure | undefined> {
  let ending = await runOnce(host, role, stop);
  while (ending === "damaged") ending = await runOnce(host, role, stop);
  if (ending !== "stopped") return ending;
  host.log.info("stopped");
  return undefined;
}

async function runOnce(host: Host, role: Role, stop: Promise<unknown>): Promise<"stopped" | "damaged" | Departure> {
  const { restarts } = host;
  const { brine, upstreams, keepSeconds, keepDelivered } = role;
  const context = openContext(host.io, host.log, brine, restarts);
  const { handover, life } = context;
  const limits = { bytesMax: brine.store_limit, outboxBytesMax: brine.outbox_limit, keepMs: keepSeconds * 1000 };
  let store: Store | undefined;
  try {
    const options = { path: brine.store, upstreams, keepDelivered, ...limits };
    store = await openSqliteStore(context, options, host.startStoreThread);
    const damaged = store.damaged.then(() => "damaged" as const);
    const wired = role.wire(context, store).then(() => "wired" as const);
    if ((await Promise.race([damaged, wired])) === "damaged") return await wired.catch(() => {}).then(() => damaged);
    keepHouse(context, store);
    const desk = restarts && new RestartDesk(context, brine.store, restarts);
    const woken = await handover.wake();
    desk?.report(woken);
    host.log.info("ready");
    const stopped = stop.then(() => "stopped" as const);
    const ending = await Promise.race([stopped, damaged, ...(desk ? [desk.rehearsed] : [])]);
    if (ending !== "rehearsed") return ending;
    const estate = await life.handOver(() => handover.save());
    return { estate, abandon: () => handover.abandon() };
  } finally {
    if (!life.stopping) await life.end();
    handover.discard();
    closeContext(context);
    await store?.close();
    context.warnings.flush();
  }
}
