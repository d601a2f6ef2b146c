import type { MasterSettings } from "../../config/settings.ts";
import type { Call } from "../../control/call.ts";
import type { Context } from "../../flow/context.ts";
import type { Service, SiteParts } from "./service.ts";

/** `calls` gives all that this master serves, once it has started. */
export async function wireAutomation(
  _context: Context,
  _settings: MasterSettings,
  _parts: SiteParts & { calls(): Call[]; status(): Promise<object> },
) {
  return {} satisfies Service;
}

export type Automation = Awaited<ReturnType<typeof wireAutomation>>;
