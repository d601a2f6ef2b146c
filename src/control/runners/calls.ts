import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { cacheCalls } from "./master/cached-data.ts";
import { canvassCalls } from "./master/canvasses.ts";
import { jobListCalls } from "./master/job-lists.ts";
import { jobRecordCalls } from "./master/job-records.ts";

export function runnerCalls(context: Context, settings: MasterSettings, core: Core): Call[] {
  const areas = [jobRecordCalls, jobListCalls, canvassCalls, cacheCalls];
  return areas.flatMap((callsOf) => callsOf(context, core, settings));
}
