import type { UplinkSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { Identity } from "./identity.ts";
import type { Upstream } from "./job-receiver.ts";
import { claimKept } from "./kept-connections.ts";
import { Uplink, type UplinkParts } from "./uplink.ts";

/** One for each master. After a restart in place, each goes on where it was. */
export async function startUplinks(context: Context, settings: UplinkSettings, parts: UplinkParts): Promise<Uplink[]> {
  const identity = await Identity.load(context.io, settings);
  const bound = new Map<number, Upstream>();
  const uplinks = settings.masters.map((address) => new Uplink(context, identity, address, parts, bound));

  const kept = claimKept(context);
  // All come before any connects, so that a standby finds its twin's link in place.
  for (const uplink of uplinks) await uplink.resume(kept.filter((each) => each.uplink === uplink.key));
  for (const uplink of uplinks) void uplink.stayConnected();

  const resumed = uplinks.filter(({ status }) => status.state === "stock").map(({ key }) => key);
  for (const { connection } of kept.filter(({ uplink }) => !resumed.includes(uplink))) {
    context.log.info(
      { peer: connection.pipe.remote },
      "closed a connection to a master that this config does not keep",
    );
    connection.close("no uplink has taken it over");
  }
  return uplinks;
}
