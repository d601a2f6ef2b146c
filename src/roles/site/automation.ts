/** Runners inside the master, and the reactor and the schedule, which are loaded only if the config has them. */
import type { MasterSettings } from "../../config/settings.ts";
import { forgetOtherRules } from "../../control/reactor/places.ts";
import type { Served } from "../../control/runners/inside/built-in.ts";
import { clearRuns } from "../../control/runners/inside/clear-requests.ts";
import { RunDesk } from "../../control/runners/inside/desk.ts";
import { Runs } from "../../control/runners/inside/runs.ts";
import type { Context } from "../../flow/context.ts";
import type { Service, SiteParts } from "./service.ts";

export interface Automation extends Service {
  runs: Runs;
}

const reactorModule = (): typeof import("../../control/reactor/open.ts") => require("../../control/reactor/open.ts");
export const scheduleModule = (): typeof import("../../control/schedule/open.ts") =>
  require("../../control/schedule/open.ts");

export async function wireAutomation(
  context: Context,
  settings: MasterSettings,
  given: SiteParts & Served,
): Promise<Automation> {
  const parts = { ...given, runs: new Runs(context, settings, given) };
  const { reactor: map } = settings;
  const reacts = typeof map === "string" || map.rules.length + map.skipped.length > 0;
  const reactor = reacts ? await reactorModule().openReactor(context, settings, parts) : undefined;
  if (!reacts) await forgetOtherRules(parts.store, []);
  const schedule =
    settings.schedule.size > 0 ? await scheduleModule().openSchedule(context, settings, parts) : undefined;
  return {
    runs: parts.runs,
    calls: new RunDesk(context, parts).calls,
    clear: (callers) => clearRuns(context, settings, parts.runs, callers),
    status: () => ({ ...(reactor && { reactor: reactor.status() }), ...(schedule && { schedule: schedule.status() }) }),
    start() {
      if (context.io.rehearsal) return;
      parts.wanted.start();
      reactor?.start();
      schedule?.start();
    },
  };
}
