import type { MasterSettings } from "../../config/settings.ts";
import { Mine } from "../../content/mine/mine.ts";
import type { Query } from "../../content/mine/query.ts";
import { mineRequests } from "../../content/mine/requests.ts";
import { mineCalls } from "../../control/mine/calls.ts";
import { SHARED_GET } from "../../control/mine/messages.ts";
import { Sharing } from "../../control/mine/sharing.ts";
import { peerRequests } from "../../control/peers/requests.ts";
import type { Context } from "../../flow/context.ts";
import { slow } from "../../link/down/router.ts";
import type { Automation } from "./automation.ts";
import type { Service, SiteParts } from "./service.ts";

/** The mine, Salt's minion data cache, and peers. */
export async function wireMine(
  context: Context,
  settings: MasterSettings,
  parts: SiteParts & { automation: Automation },
): Promise<Service> {
  const mine = new Mine(context, settings, parts);
  const sharing = settings.brine.mine_sharing === "off" ? undefined : new Sharing(context, settings, parts, mine);
  const get = (query: Query): Promise<Buffer> => (sharing ?? mine).get(query);
  return {
    requests: {
      ...mineRequests(context, settings, mine, get),
      ...(sharing && { [SHARED_GET]: slow((load, relay) => sharing.fromBelow(load, relay)) }),
      ...peerRequests(context, settings, parts, parts.automation.runs),
    },
    calls: mineCalls(settings, parts, mine, get),
    start: () => context.io.rehearsal || parts.data.start(() => parts.bridge.release()),
  };
}
