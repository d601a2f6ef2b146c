/** Facts about this host, under Salt's names. None needs DNS, which can stall a minion's start for minutes. */
import { readFile } from "node:fs/promises";
import * as os from "node:os";
import { version } from "../../package.json";
import { defaultShell } from "./cmd-run.ts";
import { osGrains } from "./os-grains.ts";

const MIB = 1024 * 1024;

/** Static grains win over the ones found here, as in Salt. */
export async function collectGrains(
  id: string,
  staticGrains: Record<string, unknown>,
): Promise<Record<string, unknown>> {
  const hostname = os.hostname();
  const cpus = os.cpus();
  const osRelease = await readFile("/etc/os-release", "utf8")
    .catch(() => readFile("/usr/lib/os-release", "utf8"))
    .catch(() => "");
  return {
    id,
    host: hostname.split(".")[0],
    localhost: hostname,
    nodename: hostname,
    kernel: os.type(),
    kernelrelease: os.release(),
    kernelversion: os.version(),
    ...osGrains(osRelease),
    cpuarch: os.machine(),
    cpu_model: cpus[0]?.model ?? "Unknown",
    num_cpus: cpus.length,
    mem_total: Math.floor(os.totalmem() / MIB),
    ipv4: addresses("IPv4"),
    ipv6: addresses("IPv6"),
    pid: process.pid,
    uid: process.geteuid?.(),
    gid: process.getegid?.(),
    shell: defaultShell(),
    brineversion: version,
    ...staticGrains,
  };
}

function addresses(family: "IPv4" | "IPv6"): string[] {
  const all = Object.values(os.networkInterfaces()).flatMap((assigned) => assigned ?? []);
  const unique = new Set(all.filter((each) => each.family === family).map(({ address }) => address));
  return [...unique].sort(new Intl.Collator("en", { numeric: true }).compare);
}
