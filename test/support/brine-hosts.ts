/** Hosts that run Brine, not yet started. Each takes the settings of its main config file. */
import { untilStatus } from "./control.ts";
import type { Host, Settings } from "./host.ts";
import { MasterHost, TOP_SETTINGS } from "./master-host.ts";
import { MinionHost } from "./minion-host.ts";
import { newKeyPair } from "./minion-identity.ts";
import { LOOPBACK } from "./ports.ts";
import { RelayHost } from "./relay-host.ts";
import { writeFiles } from "./scratch.ts";

/** A silent link is found in two seconds. Only for tests that wait for that, since a busy machine trips it too. */
export const QUICK_HEARTBEAT = { heartbeat_seconds: 0.5 };

export const brineMaster = (settings: Settings = {}, id = "master"): MasterHost =>
  new MasterHost({ software: "brine", id, settings });

export const brineTop = (settings: Settings = {}, id = "top"): MasterHost =>
  brineMaster({ ...TOP_SETTINGS, ...settings }, id);

export const brineRelay = (id: string, master: MasterHost, settings: Settings = {}): RelayHost =>
  new RelayHost({ software: "brine", id, master, settings });

export const brineMinion = (id: string, master: MasterHost, settings: Settings = {}): MinionHost =>
  new MinionHost({ software: "brine", id, master, settings });

/** As `master` and `syndic_master` name it. */
export const addressOf = ({ retPort }: { retPort: number }): string => `${LOOPBACK}:${retPort}`;

/** A minion or relay pins one key for all its masters. */
export function shareKeyPair(...masters: MasterHost[]): void {
  const { privateKey, publicKey } = newKeyPair();
  for (const { pkiDir } of masters) writeFiles(pkiDir, { "master.pem": privateKey, "master.pub": publicKey });
}

export async function untilPeers(master: MasterHost, count: number): Promise<void> {
  await untilStatus(master, `${count} Brine peers`, ({ brine_peers }) => brine_peers === count);
}

/** Starts Brine hosts below a running master, and waits until that master has them too. */
export async function startBelow(master: MasterHost, ...hosts: Host[]): Promise<void> {
  await Promise.all(hosts.map((host) => host.start()));
  await untilStatus(master, "its new peers", ({ brine_peers }) => brine_peers >= hosts.length);
}

export async function killHard(host: Host): Promise<void> {
  host.kill("SIGKILL");
  await Promise.all(host.daemons.map(({ exited }) => exited));
}
