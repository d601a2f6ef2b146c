/** A host's memory, as if it had a machine to itself. */
import { readFileSync, writeFileSync } from "node:fs";
import { sumOf } from "../figures.ts";
import { type Daemons, processesOf } from "../usage.ts";

const SAMPLE_EVERY_MS = 250;
/** Written to `clear_refs`, it starts a process's peak RSS afresh. */
const RESET_PEAK = "5";

/** In millions of bytes. */
export interface Memory {
  /** Each page once, however many of the host's processes share it, and in full even if other hosts share it too. */
  own: number;
  /** Less than `own`: it splits the pages of Bun or Python with the top and the benchmark. */
  pss: number;
  /** More than `own` for Salt: it counts a page again for each forked worker. */
  rss: number;
}

/** Reads the sizes in one of a process's files. All are 0 once it has gone. */
function sizesIn(pid: number, file: string): (field: string) => number {
  try {
    const text = readFileSync(`/proc/${pid}/${file}`, "latin1");
    return (field) => (Number(new RegExp(`^${field}:\\s*(\\d+) kB`, "m").exec(text)?.[1] ?? 0) * 1024) / 1e6;
  } catch {
    return () => 0;
  }
}

export function memoryOf(host: Daemons): Memory {
  const processes = processesOf(host).map((pid) => sizesIn(pid, "smaps_rollup"));
  const total = (field: string) => sumOf(processes, (size) => size(field));
  // A host's processes map the same program and libraries, so the one with the most of them stands for all.
  const files = Math.max(...processes.map((size) => size("Rss") - size("Anonymous")));
  return { own: total("Pss_Anon") + files, pss: total("Pss"), rss: total("Rss") };
}

/** The peak during `work`. For a host of one process the kernel's own record makes `own` and `rss` exact. */
export async function withPeakMemory<Value>(host: Daemons, work: () => Promise<Value>): Promise<[Value, Memory]> {
  const pids = processesOf(host);
  for (const pid of pids) writeFileSync(`/proc/${pid}/clear_refs`, RESET_PEAK);
  const samples = [memoryOf(host)];
  const timer = setInterval(() => samples.push(memoryOf(host)), SAMPLE_EVERY_MS);
  const value = await work().finally(() => clearInterval(timer));
  const largestProcess = Math.max(...pids.map((pid) => sizesIn(pid, "status")("VmHWM")));
  const peak = (kind: keyof Memory, floor = 0) => Math.max(floor, ...samples.map((sample) => sample[kind]));
  return [value, { own: peak("own", largestProcess), pss: peak("pss"), rss: peak("rss", largestProcess) }];
}
