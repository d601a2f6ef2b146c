import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";

/** Salt's tools take these for signs of a running master. They are sockets, as stock Salt expects when it is back. */
const SOCKETS = ["publish_pull.ipc", "workers.ipc"];

export async function showPresence(context: Context, settings: Pick<MasterSettings, "cachedir" | "sock_dir">) {
  // Every runner of Salt 3008 fails without it.
  await context.io.files.makeDirectory(join(settings.cachedir, "proc"), 0o755);
  for (const name of SOCKETS) {
    const path = join(settings.sock_dir, name);
    context.listen({ path }, (connection) => connection.close("this socket only needs to exist"));
    context.life.whenStopped(() => context.life.restarting || context.io.files.remove(path));
  }
}
