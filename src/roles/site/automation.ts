import type { MasterSettings } from "../../config/settings.ts";
import type { Served } from "../../control/runners/inside/built-in.ts";
import { Runs } from "../../control/runners/inside/runs.ts";
import type { Context } from "../../flow/context.ts";
import type { Service, SiteParts } from "./service.ts";

export interface Automation extends Service {
  runs: Runs;
}

export async function wireAutomation(
  context: Context,
  settings: MasterSettings,
  parts: SiteParts & Served,
): Promise<Automation> {
  return { runs: new Runs(context, settings, parts) };
}
