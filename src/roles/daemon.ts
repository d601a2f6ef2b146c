/** What every role runs on: a context and a store, from the start to a clean stop. */
import type { BrineSettings } from "../config/settings.ts";
import { type Context, closeContext, openContext } from "../flow/context.ts";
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
}

export interface Role {
  brine: BrineSettings;
  /** The masters above, by their names in the config. */
  upstreams: string[];
  keepSeconds: number;
  keepDelivered: boolean;
  wire(context: Context, store: Store): Promise<unknown>;
}

/** Runs until `stop` resolves. If its store is found damaged, the role starts over with a new one. */
export async function runDaemon(host: Host, role: Role, stop: Promise<unknown>): Promise<void> {
  while ((await runOnce(host, role, stop)) === "damaged");
  host.log.info("stopped");
}

async function runOnce(host: Host, role: Role, stop: Promise<unknown>): Promise<"stopped" | "damaged"> {
  const { brine, upstreams, keepSeconds, keepDelivered } = role;
  const context = openContext(host.io, host.log, brine);
  const limits = { bytesMax: brine.store_limit, outboxBytesMax: brine.outbox_limit, keepMs: keepSeconds * 1000 };
  let store: Store | undefined;
  try {
    const options = { path: brine.store, upstreams, keepDelivered, ...limits };
    store = await openSqliteStore(context, options, host.startStoreThread);
    const damaged = store.damaged.then(() => "damaged" as const);
    const wired = role.wire(context, store).then(() => "wired" as const);
    if ((await Promise.race([damaged, wired])) === "damaged") return await wired.catch(() => {}).then(() => damaged);
    keepHouse(context, store);
    host.log.info("ready");
    return await Promise.race([stop.then(() => "stopped" as const), damaged]);
  } finally {
    await context.life.end();
    closeContext(context);
    await store?.close();
    context.warnings.flush();
  }
}
