import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Service, SiteParts } from "./service.ts";

/** Returners and engines. */
export async function wirePlugins(_context: Context, _settings: MasterSettings, _parts: SiteParts): Promise<Service> {
  return {};
}
