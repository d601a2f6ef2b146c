import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { ClearHandler } from "../../link/down/router.ts";
import type { Core } from "../core.ts";
import { clearPublish } from "./clear-publish.ts";
import type { StockCallers } from "./stock-callers.ts";

/** What Salt's tools ask on the request port, without signing in. */
export async function clearRequests(context: Context, settings: MasterSettings, core: Core, callers: StockCallers) {
  return new Map<string, ClearHandler>([["publish", await clearPublish(context, settings, core, callers)]]);
}
