/** What goes wrong. Each fault begins, and returns what ends it. They may overlap in any way. */
import { openReader, writeBurst } from "./actors/event-sockets.ts";
import type { Daemon } from "./daemon.ts";
import type { Fleet } from "./fleet.ts";
import type { Machine } from "./world/machine.ts";
import type { Prng } from "./world/prng.ts";

const HOUR_MS = 3_600_000;

/** The faults that the promises make allowance for. */
export class Mishaps {
  readonly jumps: { host: string; atMs: number; ms: number }[] = [];
  readonly misreports: { host: string; toMs: number }[] = [];
  readonly deletions: { master: string; id: string; fromMs: number; toMs: number }[] = [];
}

export interface Victims {
  daemon: Daemon;
  master: Daemon;
  /** The ends of a link. */
  below: Machine;
  above: Machine;
}

type Heal = () => void;
export type Fault = (victims: Victims, run: { fleet: Fleet; prng: Prng; mishaps: Mishaps }) => Heal | undefined;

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
  "restart in place": ({ master }) => void master.restartInPlace(),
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
        if (prng.chance(fleet.plan.scarcity / 2)) void writeBurst(fleet, master, 50, 32 * 1024);
      });
    });
    return () =>
      void opened.then((reader) => {
        clock.after(100, () => reader?.resume());
        clock.after(1000, () => reader?.close("it has read enough"));
      });
  },
  "clock jump"({ daemon: { machine, name } }, { fleet, prng, mishaps }) {
    const ms = Math.round(prng.pick([-1, 1]) * prng.skewed([1000, prng.pick([60_000, 2 * HOUR_MS])]));
    mishaps.jumps.push({ host: name, atMs: fleet.world.nowMs, ms });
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
