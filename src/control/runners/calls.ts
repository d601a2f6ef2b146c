import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { serve } from "../../wire/procedure.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { forRunners } from "./master/below.ts";
import { cacheCalls } from "./master/cached-data.ts";
import { canvassCalls } from "./master/canvasses.ts";
import { jobListCalls } from "./master/job-lists.ts";
import { jobRecordCalls } from "./master/job-records.ts";
import { MAY_LISTEN } from "./procedures.ts";

export function runnerCalls(context: Context, settings: MasterSettings, core: Core): Call[] {
  const areas = [jobRecordCalls, jobListCalls, canvassCalls, cacheCalls];
  const mayListen = serve(MAY_LISTEN, () => null);
  return [...areas.flatMap((callsOf) => callsOf(context, core, settings)), forRunners(["state.event"], mayListen)];
}
