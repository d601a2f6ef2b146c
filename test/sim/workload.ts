/** Jobs and events at random moments. */
import { writeBurst } from "./actors/event-sockets.ts";
import { exec, type Order } from "./actors/operator.ts";
import type { Fleet } from "./fleet.ts";
import { minionsUnder, roleOf } from "./topology.ts";
import type { Prng } from "./world/prng.ts";

const KiB = 1024;
/** Larger than a master with the least memory takes. */
const OVERSIZE_BYTES = 2100 * KiB;
/** Large enough to wait for its turn on a link. */
const LARGE_JOB_BYTES = 270 * KiB;

/** Something sets out between a host and the top, this long from now. */
export interface Moment {
  atMs: number;
  host: string;
}

/** Returns the moments for faults to aim at. */
export function scheduleWork(fleet: Fleet, prng: Prng): Moment[] {
  const { world, topology } = fleet;
  const { spanMs, scarcity, stockTop } = fleet.plan;
  const moments: Moment[] = [];
  const tops = fleet.masters.filter(({ name }) => roleOf(name) === "top");
  // Without a job cache, a return is gone before the judge has seen it.
  const askers = fleet.masters.filter(({ role }) => role.keepDelivered);
  const bulky = prng.chance(0.03 + scarcity / 2);
  const bytesMax = bulky ? 500 * KiB : 4 * KiB + scarcity * 60 * KiB;
  // What is set aside stays in the store, and would keep a small one full until it ages out.
  const oversize = bulky && !stockTop && !fleet.hasSmallStore;

  for (let jobs = prng.integer(3, 10); jobs > 0; jobs--) {
    const atMs = prng.fraction() * spanMs;
    // Two tops that ask at one instant choose the same jid. A relay tells the jobs apart only until it prunes them.
    const together = prng.chance(0.15) && !fleet.hasSmallStore;
    for (const master of together ? tops : [prng.pick(prng.chance(0.8) ? tops : askers)]) {
      const order = drawOrder(prng, minionsUnder(topology, master.name), bytesMax);
      if (oversize && prng.chance(0.03)) Object.assign(order, { target: "minion1", outputBytes: OVERSIZE_BYTES });
      else if (oversize && prng.chance(0.15)) order.inputBytes = LARGE_JOB_BYTES;
      world.after(atMs, () => master.tools.alive && void exec(fleet, master, order));
      const host = prng.pick(minionsUnder(topology, master.name).concat(master.name));
      moments.push({ atMs, host }, { atMs: atMs + order.runMs, host });
    }
  }
  for (let bursts = prng.integer(1, 6); bursts > 0; bursts--) {
    const [atMs, master] = [prng.fraction() * spanMs, prng.pick(fleet.masters)];
    const [count, bytes] = [prng.integer(1, 30), Math.floor(prng.skewed([0, bytesMax / 20]))];
    world.after(atMs, () => void writeBurst(fleet, master, count, bytes));
    moments.push({ atMs, host: master.name });
  }
  return moments.filter(({ atMs }) => atMs < spanMs);
}

function drawOrder(prng: Prng, minions: string[], bytesMax: number): Order {
  const withinSeconds = prng.pick([2, 5, 5, 20, 120]);
  return {
    target: prng.chance(0.6) ? prng.pick(["*", "*", "minion*", "*1"]) : minions.filter(() => prng.chance(0.6)),
    runMs: prng.chance(0.02) ? 60_000 : prng.skewed(prng.chance(0.7) ? [1, 500] : [500, 15_000]),
    inputBytes: 0,
    outputBytes: Math.floor(prng.skewed([0, bytesMax])),
    withinSeconds,
    kept: withinSeconds > 20 || prng.chance(0.3),
    waits: prng.chance(0.6),
  };
}
