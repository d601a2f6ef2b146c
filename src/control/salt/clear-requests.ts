import { hasGuests } from "../../config/access.ts";
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { ClearHandler } from "../../link/down/router.ts";
import { messageOf } from "../../observe/message.ts";
import type { Core } from "../core.ts";
import { loadCallerKeys } from "./caller-keys.ts";
import { ClearCallers } from "./clear-callers.ts";
import { clearPublish } from "./clear-publish.ts";
import { clearTokens } from "./clear-tokens.ts";
import type { StockCallers } from "./stock-callers.ts";

const OTHERS_MAY_PASS = 0o001;

/** What Salt's tools ask on the request port, without signing in. */
export async function clearRequests(
  context: Context,
  settings: MasterSettings,
  core: Core,
  callers: StockCallers,
  ofSite: (callers: ClearCallers) => [string, ClearHandler][],
) {
  if (hasGuests(settings.access)) await letGuestsPass(context, [settings.cachedir, settings.sock_dir]);
  const clearCallers = new ClearCallers(core.access, await loadCallerKeys(context, settings));
  return new Map<string, ClearHandler>([
    ...ofSite(clearCallers),
    ["publish", clearPublish(context, settings, core, callers, clearCallers)],
    ...clearTokens(context, core),
  ]);
}

/** Their keys and sockets are in these folders, which Salt's packages close to others. */
async function letGuestsPass({ io, warnings }: Context, folders: string[]): Promise<void> {
  for (const folder of folders) {
    const { mode = OTHERS_MAY_PASS } = (await io.files.stat(folder)) ?? {};
    if (mode & OTHERS_MAY_PASS) continue;
    await io.files.setMode(folder, (mode & 0o7777) | OTHERS_MAY_PASS).catch((error) => {
      warnings.add("other users cannot pass through a folder that they need", { folder, cause: messageOf(error) });
    });
  }
}
