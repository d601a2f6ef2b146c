import type { Transport } from "../src/wire/transport.ts";
import type { Settings } from "../test/support/host.ts";
import { MasterHost, TOP_SETTINGS } from "../test/support/master-host.ts";
import { RelayHost } from "../test/support/relay-host.ts";
import type { Software } from "../test/support/releases.ts";
import type { CuttableLink } from "./proxy.ts";
import { progress } from "./scenario.ts";
import { Swarm, type SwarmOptions } from "./swarm/swarm.ts";

export function startTop(software: Software, transport: Transport, settings?: Settings): Promise<MasterHost> {
  return new MasterHost({ id: "top", software, transport, settings: { ...TOP_SETTINGS, ...settings } }).start();
}

interface RelayChoices {
  id?: string;
  link?: CuttableLink;
  settings?: Settings;
  minionSettings?: Settings;
}

/** A relay of the same software as `master`, which it reaches through `link` if there is one. */
export function startRelay(
  master: MasterHost,
  { id = "relay", link, settings, minionSettings }: RelayChoices = {},
): Promise<RelayHost> {
  return new RelayHost({
    id,
    master,
    software: master.software,
    settings: { ...settings, ...(link && { syndic_master_port: link.retPort }) },
    minionSettings: { ...minionSettings, ...(link && { publish_port: link.publishPort }) },
  }).start();
}

export function startSwarm(master: MasterHost, options: Omit<SwarmOptions, "port">): Promise<Swarm> {
  progress(`signing ${options.minions} in to ${master.id}`);
  return Swarm.start({ port: master.retPort, transport: master.transport, ...options });
}
