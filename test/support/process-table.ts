import { run, succeeded } from "./command.ts";

export interface LiveProcess {
  pid: number;
  parent: number;
  group: number;
}

/** Leaves out those that have ended and wait only to be reaped. */
export async function liveProcesses(): Promise<LiveProcess[]> {
  const { stdout } = succeeded(await run(["ps", "-A", "-o", "pid=,ppid=,pgid=,stat="]));
  const rows = stdout.split("\n").map((line) => line.trim().split(/\s+/));
  return rows
    .filter(([, , , state]) => state && !state.startsWith("Z"))
    .map(([pid, parent, group]) => ({ pid: Number(pid), parent: Number(parent), group: Number(group) }));
}

export async function descendantsOf(ancestor: number): Promise<number[]> {
  const processes = await liveProcesses();
  const found = [ancestor];
  for (const id of found) found.push(...processes.filter(({ parent }) => parent === id).map(({ pid }) => pid));
  return found.slice(1);
}

export async function stillAlive(pids: number[]): Promise<number[]> {
  return (await liveProcesses()).map(({ pid }) => pid).filter((pid) => pids.includes(pid));
}
