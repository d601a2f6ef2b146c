/** What must stay flat on each host. */
import { readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { MasterHost } from "../../test/support/master-host.ts";
import { storeFileOf } from "../audit.ts";
import { MIB, sumOf } from "../figures.ts";
import { statusOf } from "../status.ts";
import { memoryMiB } from "../usage.ts";

export const MEASURES = {
  rss: "RSS, MiB",
  files: "Open files",
  store: "Store in use, MiB",
  disk: "Store's files, MiB",
} as const;

export type Measure = keyof typeof MEASURES;
export type Sample = Record<Measure | "seconds", number>;

export async function sampleOf(host: MasterHost, seconds: number): Promise<Sample> {
  const folder = dirname(storeFileOf(host));
  return {
    seconds,
    rss: memoryMiB(host).now,
    files: readdirSync(`/proc/${host.pid}/fd`).length,
    disk: sumOf(readdirSync(folder), (name) => statSync(join(folder, name)).size) / MIB,
    store: (await statusOf(host)).store.bytes / MIB,
  };
}
