import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Automation } from "./automation.ts";
import type { Service, SiteParts } from "./service.ts";

export async function wireMine(
  _context: Context,
  _settings: MasterSettings,
  _parts: SiteParts & { automation: Automation },
): Promise<Service> {
  return {};
}
