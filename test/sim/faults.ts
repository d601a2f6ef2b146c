/** What goes wrong. Each fault begins, and returns what ends it. They may overlap in any way. */
import { openReader, writeBurst } from "./actors/event-sockets.ts";
import type { Daemon } from "./daemon.ts";
import type { Fleet } from "./fleet.ts";
import { linksOf } from "./topology.ts";
import type { Machine } from "./world/machine.ts";
import type { Prng } from "./world/prng.ts";

const HOUR_MS = 3_600_000;

/** The faults that the promises make allowance for. */
export class Mishaps {
  readonly jumps: { host: string; ms: number }[] = [];
  readonly misreports: { host: string; toMs: number }[] = [];
  readonly deletions: { master: string; id: string; fromMs: number; toMs: number }[] = [];
}

interface Victims {
  daemon: Daemon;
  master: Daemon;
  /** The ends of a link. */
  below: Machine;
  above: Machine;
}

type Heal = () => void;
type Fault = (victims: Victims, run: { fleet: Fleet; prng: Prng; mishaps: Mishaps }) => Heal | undefined;

export const FAULTS = {
  partition({ below, above }, { fleet: { world }, prng }) {
    world.network.partition(below, above, prng.pick(["vanish", "wait"]));
    return () => world.network.heal(below, above);
  },
  "one-way partition"({ below, above }, { fleet: { world }, prng }) {
    const [from, to] = prng.chance(0.5) ? [below, above] : [above, below];
    world.network.partitionOneWay(from, to, prng.pick(["vanish", "wait"]));
    return () => world.network.heal(below, above);
  },
  "half-open link": ({ below, above }, { fleet }) => void fleet.world.network.sever(below, above),
  reset: ({ below, above }, { fleet }) => void fleet.world.network.reset(below, above),
  kill({ daemon }) {
    daemon.kill();
    return () => daemon.start();
  },
  "clean stop"({ daemon }) {
    daemon.stop();
    return () => daemon.start();
  },
  "power cut"({ daemon }) {
    daemon.powerCut();
    return () => daemon.start();
  },
  freeze({ daemon: { running } }) {
    running?.freeze();
    return () => running?.thaw();
  },
  "full disk"({ daemon: { machine, name } }, { fleet }) {
    const set = (full: boolean): void => {
      fleet.world.journal.add(name, "info", full ? "the disk is full" : "the disk has room");
      machine.disk.full = full;
    };
    set(true);
    return () => set(false);
  },
  "failing disk"({ daemon: { machine, name } }, { fleet: { world }, prng, mishaps }) {
    const misreport = { host: name, toMs: Number.POSITIVE_INFINITY };
    mishaps.misreports.push(misreport);
    machine.commitsToMisreport = prng.integer(1, 5);
    world.journal.add(name, "info", `the next ${machine.commitsToMisreport} commits take effect, and report failure`);
    return () => {
      machine.commitsToMisreport = 0;
      misreport.toMs = world.nowMs;
    };
  },
  "stalled reader"({ master }, { fleet, prng }) {
    const { clock } = master.tools.io;
    const opened = openReader(fleet, master, false);
    void opened.then(async (reader) => {
      await writeBurst(fleet, master, 1, 0);
      clock.after(50, () => {
        reader?.pause();
        if (prng.chance(0.3)) void writeBurst(fleet, master, 50, 32 * 1024);
      });
    });
    return () =>
      void opened.then((reader) => {
        clock.after(100, () => reader?.resume());
        clock.after(1000, () => reader?.close("it has read enough"));
      });
  },
  "clock jump"({ daemon: { machine, name } }, { prng, mishaps }) {
    const ms = Math.round(prng.pick([-1, 1]) * prng.skewed([1000, prng.pick([60_000, 2 * HOUR_MS])]));
    mishaps.jumps.push({ host: name, ms });
    return void machine.jumpClock(ms);
  },
  "deleted key"({ below: { name: id }, above: { name: master } }, { fleet, mishaps }) {
    const { world } = fleet;
    mishaps.deletions.push({ master, id, fromMs: world.nowMs, toMs: Number.POSITIVE_INFINITY });
    world.journal.add(master, "info", `the key of ${id} is deleted`);
    fleet.deleteKey(master, id);
    return () => {
      const same = mishaps.deletions.filter((gone) => gone.master === master && gone.id === id);
      for (const gone of same) gone.toMs = Math.min(gone.toMs, world.nowMs);
      world.journal.add(master, "info", `the key of ${id} is accepted`);
      fleet.acceptKey(master, id);
    };
  },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;

/** Every fault has ended `spanMs` from now. */
export function scheduleFaults(fleet: Fleet, prng: Prng, kinds: FaultName[], moments: number[], spanMs: number) {
  const { world, evidence, topology } = fleet;
  const mishaps = new Mishaps();
  const healedAtMs = world.nowMs + spanMs;
  for (let faults = prng.integer(2, 12); faults > 0; faults--) {
    const kind = prng.pick(kinds);
    const [below, above] = prng.pick(linksOf(topology)).map((name) => world.machine(name)) as [Machine, Machine];
    const victims = { daemon: prng.pick(fleet.all), master: prng.pick(fleet.masters), below, above };
    // What is on its way is at risk for only milliseconds, which faults at random moments would nearly always miss.
    const atMs = prng.chance(0.7) ? prng.pick(moments) + prng.skewed([0, 400]) - 5 : prng.fraction() * spanMs;
    const lastsMs = prng.skewed([20, 2 * spanMs]);
    world.after(Math.min(atMs, spanMs), () => {
      evidence.count(`fault: ${kind}`);
      const heal = (FAULTS[kind] as Fault)(victims, { fleet, prng, mishaps });
      if (heal) world.after(Math.min(lastsMs, healedAtMs - world.nowMs), heal);
    });
  }
  return mishaps;
}
