/** What a seed decides before anything runs. */
import { FAULTS, type FaultName } from "./faults.ts";
import { roleOf, SHAPES, type Topology, withStockMinions } from "./topology.ts";
import type { Conditions } from "./world/conditions.ts";
import type { Prng } from "./world/prng.ts";

export interface Plan {
  shape: string;
  topology: Topology;
  /** A top that passes for stock Salt. */
  stockTop: string | undefined;
  /** The chance that a limit is the least allowed. */
  scarcity: number;
  conditions: Partial<Conditions>;
  faults: FaultName[];
  /** How long the work and the faults go on. */
  spanMs: number;
  /** Whether they begin during the hosts' very first start. */
  coldStart: boolean;
}

export function drawPlan(prng: Prng): Plan {
  const [shape, hosts] = prng.pick(Object.entries(SHAPES));
  const tops = Object.keys(hosts).filter((name) => roleOf(name) === "top");
  return {
    shape,
    topology: withStockMinions(hosts, prng),
    stockTop: prng.chance(0.15) ? prng.pick(tops) : undefined,
    scarcity: prng.pick([0, 0, 0.3, 0.8]),
    conditions: { ...(prng.chance(0.3) && { storeMs: [1, 60] }), ...(prng.chance(0.2) && { networkMs: [10, 100] }) },
    // A few kinds at a time meet one another more often than all would.
    faults: Array.from({ length: prng.integer(2, 8) }, () => prng.pick(Object.keys(FAULTS) as FaultName[])),
    spanMs: prng.chance(0.04) ? 150_000 : prng.integer(5000, 40_000),
    coldStart: prng.chance(0.1),
  };
}
