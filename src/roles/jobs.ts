/** How a master starts jobs, and follows them to their end. */
import type { MasterSettings } from "../config/settings.ts";
import { authModules } from "../content/bridge/auth-modules.ts";
import type { Bridge } from "../content/bridge/bridge.ts";
import type { Context } from "../flow/context.ts";
import { Access } from "../jobs/access/access.ts";
import { Events } from "../jobs/events.ts";
import { Forecaster } from "../jobs/forecaster.ts";
import { FromBelow } from "../jobs/from-below.ts";
import { Inquiries } from "../jobs/inquiry/inquiries.ts";
import { jidMaker } from "../jobs/jids.ts";
import { jobSource } from "../jobs/job-source.ts";
import { Publisher } from "../jobs/publisher.ts";
import { Results } from "../jobs/results.ts";
import { Surveyor } from "../jobs/surveyor.ts";
import { WantedTags } from "../jobs/wanted-tags.ts";
import type { Fleet } from "./fleet.ts";

export async function wireJobs(context: Context, settings: MasterSettings, fleet: Fleet & { bridge: Bridge }) {
  const base = {
    ...fleet,
    newJid: jidMaker(context.io.clock),
    events: new Events(context, settings.brine.forward_events, fleet),
    results: new Results(context, fleet.store, fleet.bus),
    forecaster: new Forecaster(context, settings, fleet),
    source: jobSource(context, fleet),
  };
  const parts = { ...base, surveyor: new Surveyor(base), inquiries: await Inquiries.start(context, settings, base) };
  const access = new Access(context, settings, parts, authModules(fleet.bridge));
  const wanted = await WantedTags.open(context, parts);
  return { ...parts, wanted, access, publisher: new Publisher(settings, parts), fromBelow: new FromBelow(parts) };
}
