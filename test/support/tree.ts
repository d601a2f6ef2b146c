/** Reads a Brine master's map as its commands do. */
import { join } from "node:path";
import { ControlClient } from "../../src/control/socket/client.ts";
import { allMinions, type TreeMinion } from "../../src/control/tree/minions-call.ts";
import { type Master, TOPOLOGY } from "../../src/control/tree/topology-call.ts";
import { clock } from "../../src/io/clock.ts";
import { network } from "../../src/io/network.ts";
import type { MasterHost } from "./master-host.ts";
import { until } from "./until.ts";

/** The `env` of a host whose daemon is to speak an earlier version of the link. */
export function olderLink(version: 1 | 2): Record<string, string> {
  return { BUN_OPTIONS: `--preload=${join(import.meta.dir, "older-link.ts")}`, OLDER_LINK_VERSION: String(version) };
}

/** Waits until `brine tree` would show this of the relay at `RELAY/RELAY`, or of the master itself at "". */
export function untilShown(master: MasterHost, place: string, holds: (shown: Master) => unknown): Promise<Master> {
  return until(`${master.id} to show of "${place}" that ${holds}`, async () => {
    const client = new ControlClient({ clock, network }, master.sockDir);
    const { masters } = await client.call(TOPOLOGY, {}).finally(() => client.close());
    return masters.find((shown) => shown.path.join("/") === place && holds(shown));
  });
}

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
