/** When and where faults strike. */
import type { Daemon } from "./daemon.ts";
import { FAULTS, type Fault, Mishaps, type Victims } from "./faults.ts";
import type { Fleet } from "./fleet.ts";
import { ancestorsOf, isMaster, linksOf } from "./topology.ts";
import type { Moment } from "./workload.ts";
import type { Prng } from "./world/prng.ts";

/** Every fault has ended `spanMs` from now. */
export function scheduleFaults(fleet: Fleet, prng: Prng, moments: Moment[]): Mishaps {
  const { world, evidence } = fleet;
  const { faults: kinds, spanMs, coldStart } = fleet.plan;
  const mishaps = new Mishaps();
  const healedAtMs = world.nowMs + spanMs;
  for (let faults = prng.integer(3, 14); faults > 0; faults--) {
    const kind = prng.pick(kinds);
    const anywhere = {
      atMs: prng.fraction() * (coldStart ? 500 : spanMs),
      host: prng.pick(Object.keys(fleet.topology)),
    };
    const { atMs, host } = prng.chance(coldStart ? 0.5 : 0.75) ? prng.pick(moments) : anywhere;
    const victims = drawVictims(fleet, prng, host);
    const lastsMs = prng.skewed([20, 2 * spanMs]);
    const strike = (): void => {
      if (world.nowMs >= healedAtMs) return;
      evidence.count(`fault: ${kind}`);
      const heal = (FAULTS[kind] as Fault)(victims, { fleet, prng, mishaps });
      if (heal) world.after(Math.min(lastsMs, healedAtMs - world.nowMs), heal);
    };
    if (prng.chance(0.3)) world.after(atMs - prng.skewed([1, 2000]), strike);
    else world.after(atMs, () => strikeNearCommit(fleet, prng, victims.daemon, strike));
  }
  return mishaps;
}

function drawVictims(fleet: Fleet, prng: Prng, host: string): Victims {
  const { world, topology } = fleet;
  const path = [host, ...ancestorsOf(topology, host)];
  const name = prng.pick(path.filter((each) => fleet.daemons.has(each)));
  const touching = linksOf(topology).filter((ends) => ends.includes(name));
  const onPath = touching.filter(([below]) => path.includes(below));
  const [below, above] = prng.pick(onPath.length > 0 ? onPath : touching);
  return {
    daemon: fleet.daemon(name),
    master: fleet.daemon(prng.pick(path.filter(isMaster))),
    below: world.machine(below),
    above: world.machine(above),
  };
}

/** What is on its way is at risk for only milliseconds, which faults at random moments would nearly always miss. */
function strikeNearCommit({ world }: Fleet, prng: Prng, { diskWatchers }: Daemon, strike: () => void): void {
  let callsLeft = prng.integer(1, 3);
  const watch = (): void => {
    if (--callsLeft > 0) return;
    diskWatchers.delete(watch);
    world.after(prng.skewed([0, 2 * world.conditions.storeMs[1]]), strike);
  };
  diskWatchers.add(watch);
}
