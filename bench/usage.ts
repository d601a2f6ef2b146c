/** What a host's processes have used, from Linux's /proc. */
import { readdirSync, readFileSync } from "node:fs";
import type { Host } from "../test/support/host.ts";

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

/** User and system time of every process in the daemons' groups, with all threads and any children that have ended. */
export function cpuMs(...hosts: Host[]): number {
  const groups = new Set(hosts.flatMap((host) => host.daemons.map((daemon) => daemon.pid)));
  const stats = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map(statOf);
  const ticks = stats.filter(([, , group = 0]) => groups.has(group)).flatMap((stat) => stat.slice(11, 15));
  return TICK_MS * ticks.reduce((sum, each) => sum + each, 0);
}

/** A master goes on working after its last return is on the bus, and that work belongs to the job. */
export async function untilQuiet(...hosts: Host[]): Promise<void> {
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
