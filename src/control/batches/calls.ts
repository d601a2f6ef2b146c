import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";

/** Takes up the batches that the last run left, and drives those to come. */
export async function batchCalls(_context: Context, _settings: MasterSettings, _core: Core): Promise<Call[]> {
  return [];
}
