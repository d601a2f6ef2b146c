/** What a host's processes have used, from Linux's /proc. */
import { readdirSync, readFileSync } from "node:fs";
import type { Host } from "../test/support/host.ts";
import { processCpuMs } from "./cpu-clocks.ts";
import { sumOf } from "./figures.ts";

export type Daemons = Pick<Host, "daemons">;

/** The unit of /proc/PID/stat is fixed at a hundredth of a second, whatever the kernel's own tick. */
const TICK_MS = 10;
const QUIET_WINDOW_MS = 500;
const QUIET_CPU_MS = 30;
const QUIET_WINDOWS_MAX = 600;

/** The fields after the process's name, which may itself hold spaces. Empty if the process has gone. */
function statOf(pid: string): number[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    return stat
      .slice(stat.lastIndexOf(")") + 2)
      .split(" ")
      .map(Number);
  } catch {
    return [];
  }
}

/** The processes in these groups, each with the ticks of its children that have ended. */
function membersOf(groups: number[]): { pid: number; childTicks: number }[] {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) => {
    const { 2: group = 0, 13: childUser = 0, 14: childSystem = 0 } = statOf(pid);
    return groups.includes(group) ? [{ pid: Number(pid), childTicks: childUser + childSystem }] : [];
  });
}

const groupsOf = (hosts: Daemons[]): number[] => hosts.flatMap((host) => host.daemons.map((daemon) => daemon.pid));

export const processesOf = (host: Daemons): number[] => membersOf(groupsOf([host])).map(({ pid }) => pid);

/** User and system time of every process in the daemons' groups, with all threads and children, live or ended. */
export function cpuMs(...hosts: Daemons[]): number {
  return sumOf(membersOf(groupsOf(hosts)), ({ pid, childTicks }) => processCpuMs(pid) + TICK_MS * childTicks);
}

/** A master goes on working after its last return is on the bus, and that work belongs to the job. */
export async function untilQuiet(...hosts: Daemons[]): Promise<void> {
  for (let windows = 0; windows < QUIET_WINDOWS_MAX; windows++) {
    const before = cpuMs(...hosts);
    await Bun.sleep(QUIET_WINDOW_MS);
    if (cpuMs(...hosts) - before <= QUIET_CPU_MS) return;
  }
  throw new Error("The hosts never went quiet");
}

/** The resident memory of a Brine host, which is one process: now, and the most since it started. */
export function memoryMiB(host: Host): { now: number; peak: number } {
  const status = readFileSync(`/proc/${host.pid}/status`, "latin1");
  const field = (name: string) => Number(new RegExp(`^${name}:\\s*(\\d+) kB`, "m").exec(status)?.[1]) / 1024;
  return { now: field("VmRSS"), peak: field("VmHWM") };
}
