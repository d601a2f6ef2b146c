/** What Linux allows this process and its children. */
import { readFileSync } from "node:fs";

function numbersIn(path: string, pattern: RegExp): number[] {
  const found = pattern.exec(readFileSync(path, "latin1"));
  if (!found) throw new Error(`${path} does not match ${pattern}`);
  return found.slice(1).map(Number);
}

export function filesMax(): number {
  const [files = 0] = numbersIn("/proc/self/limits", /^Max open files\s+(\d+)/m);
  return files;
}

/** The most connections from this machine to one address and port. */
export function ephemeralPorts(): number {
  const [first = 0, last = 0] = numbersIn("/proc/sys/net/ipv4/ip_local_port_range", /(\d+)\s+(\d+)/);
  return last - first + 1;
}

/** In bytes, without swapping. */
export function availableMemory(): number {
  const [kib = 0] = numbersIn("/proc/meminfo", /^MemAvailable:\s+(\d+) kB/m);
  return kib * 1024;
}
