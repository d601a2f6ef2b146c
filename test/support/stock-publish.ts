import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { askClear } from "./clear-request.ts";
import type { MasterHost } from "./master-host.ts";

/** Starts a job as `salt --async` would, without the second that it takes to start. Gives the jid. */
export async function publishOnStock(master: MasterHost, ids: string[], fun: string, arg: unknown[] = []) {
  const user = userInfo().username;
  const key = readFileSync(join(master.cacheDir, `.${user}_key`), "utf8");
  const job = { tgt: ids, tgt_type: "list", fun, arg, ret: "", jid: "", to: 600 };
  const { load, error } = await askClear(master, { cmd: "publish", user, key, ...job });
  if (!load?.jid) throw new Error(`${master.id} did not publish ${fun}: ${error?.message}`);
  return load.jid;
}
