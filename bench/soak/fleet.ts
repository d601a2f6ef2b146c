/** A top and its relays, with minions that stay, minions that come and go, and keys whose minions never come back. */
import type { Settings } from "../../test/support/host.ts";
import type { Transport } from "../../test/support/releases.ts";
import type { Tree } from "../faults.ts";
import { startRelay, startSwarm, startTop } from "../hosts.ts";
import { CuttableLink } from "../proxy.ts";
import { Swarm } from "../swarm/swarm.ts";

const ROAMING_SHARE = 0.1;
const ABSENT_PER_RELAY = 2;
/** A request that is sent twice would count twice as an event. */
const PATIENT = { replySeconds: [120, 120] } as const;
/** Quicker and more stubborn than Salt, so that every return whose reply a cut swallowed is sent again. */
const PERSISTENT = { replySeconds: [1, 3], tries: 1000 } as const;

export interface Fleet extends Tree {
  /** One for each host, the top's first. */
  steady: Swarm[];
  /** One for each relay, behind a link of its own. */
  roaming: { swarm: Swarm; link: CuttableLink }[];
}

export interface FleetShape {
  minions: number;
  relays: number;
  transport: Transport;
}

export async function startFleet(stack: AsyncDisposableStack, shape: FleetShape, settings: Settings): Promise<Fleet> {
  const top = stack.adopt(await startTop("brine", shape.transport, settings), (host) => host.stop());
  const roamers = Math.ceil((ROAMING_SHARE * shape.minions) / shape.relays);
  const minions = Math.max(1, Math.ceil((shape.minions - roamers * shape.relays) / (shape.relays + 1)));
  const own = stack.use(await startSwarm(top, { minions, prefix: "steady-top", ...PATIENT }));
  const fleet: Fleet = { top, relays: [], steady: [own], roaming: [] };
  for (let index = 0; index < shape.relays; index++) {
    const id = `relay${index}`;
    const uplink = stack.use(new CuttableLink(top));
    const host = stack.adopt(await startRelay(top, { id, link: uplink, settings }), (relay) => relay.stop());
    fleet.relays.push({ host, link: uplink });
    (await startSwarm(host, { minions: ABSENT_PER_RELAY, prefix: `absent-${id}` })).stop();
    fleet.steady.push(stack.use(await startSwarm(host, { minions, prefix: `steady-${id}`, ...PATIENT })));
    const link = stack.use(new CuttableLink(host));
    const way = { port: link.retPort, publishPort: link.publishPort, transport: shape.transport };
    const swarm = stack.use(await Swarm.start({ ...way, minions: roamers, prefix: `roaming-${id}`, ...PERSISTENT }));
    fleet.roaming.push({ swarm, link });
  }
  return fleet;
}
