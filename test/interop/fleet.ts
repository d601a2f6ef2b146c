import type { Host } from "../support/host.ts";
import type { MasterHost } from "../support/master-host.ts";
import { MinionHost, type MinionOptions } from "../support/minion-host.ts";
import { RELEASES } from "../support/releases.ts";

/** `npm test` runs a covering subset of each matrix; `BRINE_MATRIX=full` runs every combination. */
export function matrix<Case>(cases: { full: Case[]; covering: Case[] }): Case[] {
  return process.env.BRINE_MATRIX === "full" ? cases.full : cases.covering;
}

/** One minion of each stock release that the master can serve, not yet started, with ids like `minion-3006`. */
export function stockMinions(
  master: MasterHost,
  prefix = "minion",
  options: Partial<MinionOptions> = {},
): MinionHost[] {
  // Later minions drop the publishes of a stock 3006 master on TCP.
  const releases = master.software === "3006.29" && master.transport === "tcp" ? [master.software] : RELEASES;
  return releases.map(
    (software) => new MinionHost({ id: `${prefix}-${software.slice(0, 4)}`, software, master, ...options }),
  );
}

export async function startAll(hosts: Host[]): Promise<void> {
  await Promise.all(hosts.map((host) => host.start()));
}
