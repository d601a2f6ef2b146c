/** Jobs and events at random moments. */
import { writeBurst } from "./actors/event-sockets.ts";
import { exec, type Order } from "./actors/operator.ts";
import type { Fleet } from "./fleet.ts";
import { minionsUnder, roleOf } from "./topology.ts";
import type { Prng } from "./world/prng.ts";

const KiB = 1024;
/** Larger than a master with the least memory takes. */
const OVERSIZE_BYTES = 2100 * KiB;

/** Returns the moments, from now, at which something sets out through the tree. Faults aim at those. */
export function scheduleWork(fleet: Fleet, prng: Prng, spanMs: number): number[] {
  const { world, topology } = fleet;
  const moments: number[] = [];
  const tops = fleet.masters.filter(({ name }) => roleOf(name) === "top");
  // Without a job cache, a return is gone before the judge has seen it.
  const askers = fleet.masters.filter(({ role }) => role.keepDelivered);
  const bulky = prng.chance(0.25);

  for (let jobs = prng.integer(3, 10); jobs > 0; jobs--) {
    const atMs = prng.fraction() * spanMs;
    // Two tops that ask at one instant choose the same jid.
    for (const master of prng.chance(0.15) ? tops : [prng.pick(prng.chance(0.8) ? tops : askers)]) {
      const order = drawOrder(prng, minionsUnder(topology, master.name), bulky);
      world.after(atMs, () => master.tools.alive && void exec(fleet, master, order));
      moments.push(atMs, atMs + order.runMs);
    }
  }
  for (let bursts = prng.integer(1, 6); bursts > 0; bursts--) {
    const [atMs, master] = [prng.fraction() * spanMs, prng.pick(fleet.masters)];
    const [count, bytes] = [prng.integer(1, 30), Math.floor(prng.skewed([0, bulky ? 16 * KiB : 3 * KiB]))];
    world.after(atMs, () => void writeBurst(fleet, master, count, bytes));
    moments.push(atMs);
  }
  return moments.filter((atMs) => atMs < spanMs);
}

function drawOrder(prng: Prng, minions: string[], bulky: boolean): Order {
  const order = {
    target: prng.chance(0.6) ? prng.pick(["*", "*", "minion*", "*1"]) : minions.filter(() => prng.chance(0.6)),
    runMs: prng.chance(0.02) ? 60_000 : prng.skewed(prng.chance(0.7) ? [1, 500] : [500, 15_000]),
    outputBytes: Math.floor(prng.skewed([0, bulky ? 400 * KiB : 40 * KiB])),
    withinSeconds: prng.pick([2, 5, 5, 20, 120]),
    waits: prng.chance(0.4),
  };
  return bulky && prng.chance(0.01) ? { ...order, target: "minion1", outputBytes: OVERSIZE_BYTES } : order;
}
