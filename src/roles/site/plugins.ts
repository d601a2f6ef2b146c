import type { MasterSettings } from "../../config/settings.ts";
import { EngineKeeper } from "../../content/bridge/engines.ts";
import { openReturners } from "../../content/bridge/returners/returners.ts";
import type { Context } from "../../flow/context.ts";
import type { Service, SiteParts } from "./service.ts";

/** Returners and engines. */
export async function wirePlugins(context: Context, settings: MasterSettings, parts: SiteParts) {
  const returners = await openReturners(context, settings, parts);
  const engines = settings.engines.map((engine) => new EngineKeeper(context, parts.bridge, engine));
  const service: Service = {
    status: () => ({ returners: returners.status(), engines: engines.map(({ status }) => status) }),
    start() {
      if (context.io.rehearsal) return;
      returners.start();
      for (const engine of engines) void engine.keep();
    },
  };
  return { ...service, jobCache: returners.jobCache };
}
