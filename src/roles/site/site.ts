/** What a master serves besides jobs. */

import type { MasterSettings } from "../../config/settings.ts";
import { Renderer } from "../../content/render/renderer.ts";
import type { Call } from "../../control/call.ts";
import type { ClearCallers } from "../../control/salt/clear-callers.ts";
import type { Context } from "../../flow/context.ts";
import { wireAutomation } from "./automation.ts";
import { wireFiles } from "./files.ts";
import { wireMine } from "./mine.ts";
import { obstaclesTo } from "./obstacles.ts";
import { wirePillar } from "./pillar.ts";
import { wirePlugins } from "./plugins.ts";
import type { Service, SiteParts } from "./service.ts";

type Given = Omit<SiteParts, "renderer"> & { calls(): Call[]; status(): Promise<object> };

export async function wireSite(context: Context, settings: MasterSettings, given: Given) {
  const obstacles = obstaclesTo(settings, { bridge: given.bridge, hasMasterAbove: given.mastersAbove !== undefined });
  if (obstacles.length > 0) throw new Error(obstacles.join("\n"));
  const parts = { ...given, renderer: new Renderer(context, settings, given.bridge) };
  const pillar = await wirePillar(context, settings, parts);
  const automation = await wireAutomation(context, settings, parts);
  const plugins = await wirePlugins(context, settings, parts);
  const services: Service[] = [
    await wireFiles(context, settings, parts),
    pillar,
    automation,
    await wireMine(context, settings, { ...parts, automation }),
    plugins,
  ];
  return {
    pillar: pillar.pillar,
    jobCache: plugins.jobCache,
    requests: services.flatMap(({ requests = {} }) => Object.entries(requests)),
    clear: (callers: ClearCallers) => services.flatMap(({ clear }) => Object.entries(clear?.(callers) ?? {})),
    calls: services.flatMap(({ calls = [] }) => calls),
    status: (): object => Object.assign({}, ...services.map((each) => each.status?.())),
    start(): void {
      for (const each of services) each.start?.();
    },
  };
}
