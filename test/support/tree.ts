/** Reads a Brine master's map as its commands do. */
import { ControlClient } from "../../src/control/socket/client.ts";
import { allMinions, type TreeMinion } from "../../src/control/tree/minions-call.ts";
import { clock } from "../../src/io/clock.ts";
import { network } from "../../src/io/network.ts";
import type { MasterHost } from "./master-host.ts";
import { until } from "./until.ts";

export function minionsOf(master: MasterHost): Promise<TreeMinion[]> {
  const client = new ControlClient({ clock, network }, master.sockDir);
  return allMinions(client).finally(() => client.close());
}

/** Waits until the map holds just these minions, each written as `RELAY/RELAY/ID STATE`. */
export async function untilMapped(master: MasterHost, ...expected: string[]): Promise<void> {
  let mapped: string[] = [];
  await until(`${master.id} to map ${expected}`, async () => {
    const minions = await minionsOf(master);
    mapped = minions.flatMap(({ id, paths, state }) => paths.map((path) => `${[...path, id].join("/")} ${state}`));
    return Bun.deepEquals(mapped.sort(), expected.toSorted());
  }).catch((error) => {
    throw new Error(`The map holds ${mapped}\n${error.message}`);
  });
}
