import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";

export function accessCalls(_context: Context, _settings: MasterSettings, _core: Core): Call[] {
  return [];
}
