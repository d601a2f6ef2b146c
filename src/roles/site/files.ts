import type { MasterSettings } from "../../config/settings.ts";
import { contentRequests } from "../../content/files/requests.ts";
import type { Context } from "../../flow/context.ts";
import type { Service, SiteParts } from "./service.ts";

export async function wireFiles(context: Context, settings: MasterSettings, _parts: SiteParts): Promise<Service> {
  return { requests: contentRequests(context.io, settings) };
}
