/** Promise 5. */
import { statusOf } from "../actors/operator.ts";
import type { Fleet } from "../fleet.ts";
import { linksOf, roleOf } from "../topology.ts";

export const HEALING_MS = 30_000;

/** What the masters say is missing. */
export async function linksDown(fleet: Fleet): Promise<string[]> {
  const { stockTop } = fleet.plan;
  const links = linksOf(fleet.topology).filter(([below, above]) => roleOf(below) !== "stock" && above !== stockTop);
  const reports = fleet.masters.map(async (master) => {
    const status = await statusOf(master);
    if (!status) return [`${master.name} does not answer`];
    const peers = links.filter(([, above]) => above === master.name).length;
    const down = status.uplinks.filter((uplink) => uplink.state !== (uplink.master === stockTop ? "stock" : "brine"));
    return [
      ...(status.brine_peers === peers ? [] : [`${master.name} has ${status.brine_peers} of its ${peers} peers`]),
      ...down.map((uplink) => `${master.name} has no link to ${uplink.master}: ${uplink.cause}`),
    ];
  });
  return (await Promise.all(reports)).flat();
}
