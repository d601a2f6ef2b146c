/** The hosts of one run, with their configs and keys. */
import { createPublicKey } from "node:crypto";
import { Daemon, type DaemonHooks } from "./daemon.ts";
import type { Evidence } from "./evidence.ts";
import type { Plan } from "./plan.ts";
import { type Config, drawConfig, MASTER_PKI, MINION_PKI, roleFor } from "./settings.ts";
import { isMaster, linksOf, roleOf, scopesOf, type Topology } from "./topology.ts";
import type { World } from "./world/world.ts";

const publicKeys = new Map<string, string>();

const publicOf = (key: string): string =>
  publicKeys.getOrInsertComputed(key, () => createPublicKey(key).export({ type: "spki", format: "pem" }).toString());

const keyFile = (id: string): string => `${MASTER_PKI}/minions/${id}`;

export class Fleet {
  readonly topology: Topology;
  readonly daemons = new Map<string, Daemon>();
  readonly configs = new Map<string, Config>();
  private readonly keys = new Map<string, string>();

  constructor(
    readonly world: World,
    readonly evidence: Evidence,
    readonly plan: Plan,
    hooks: DaemonHooks,
  ) {
    const { topology, scarcity } = plan;
    this.topology = topology;
    const prng = world.prng.fork();
    // As in Salt, a host pins one key for all its masters.
    const masterKey = world.newKey();
    for (const [name, above] of Object.entries(topology)) {
      const { disk } = world.machine(name);
      const [key, config] = [world.newKey(), drawConfig(name, scopesOf(topology, name), prng, scarcity)];
      world.journal.add(name, "info", `under [${above}] with ${JSON.stringify(config)}`);
      disk.put(`${MINION_PKI}/minion.pem`, key);
      if (isMaster(name)) disk.put(`${MASTER_PKI}/master.pem`, masterKey);
      this.keys.set(name, key);
      this.configs.set(name, config);
      if (roleOf(name) === "stock") continue;
      this.daemons.set(name, new Daemon(name, roleFor(name, above, config), world, evidence, hooks));
    }
    for (const [id, master] of linksOf(topology)) this.acceptKey(master, id);
  }

  get all(): Daemon[] {
    return [...this.daemons.values()];
  }

  get masters(): Daemon[] {
    return this.all.filter(({ name }) => isMaster(name));
  }

  get hasSmallStore(): boolean {
    return this.all.some(({ hasSmallStore }) => hasSmallStore);
  }

  daemon(name: string): Daemon {
    const daemon = this.daemons.get(name);
    if (!daemon) throw new Error(`${name} runs no daemon`);
    return daemon;
  }

  /** Like `salt-key -a`, this is a move, which needs no room on the disk. */
  acceptKey(master: string, id: string): void {
    const { disk } = this.world.machine(master);
    const { full } = disk;
    disk.full = false;
    disk.put(keyFile(id), publicOf(this.keys.get(id) ?? ""));
    disk.full = full;
  }

  deleteKey(master: string, id: string): void {
    const { disk } = this.world.machine(master);
    disk.remove(keyFile(id));
    disk.sync();
  }
}
