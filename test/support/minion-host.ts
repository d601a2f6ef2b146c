import { Host, type HostOptions } from "./host.ts";
import type { MasterHost } from "./master-host.ts";
import { minionSettings, writeMinionKeys } from "./minion-identity.ts";

export interface MinionOptions extends HostOptions {
  id: string;
  master: MasterHost;
  /** Leave the minion to make its key pair. By default one is on disk, since a first run reconnects differently. */
  firstRun?: boolean;
}

export class MinionHost extends Host {
  readonly master: MasterHost;

  constructor(options: MinionOptions) {
    super(options.id, options.transport ?? options.master.transport, options);
    this.master = options.master;
    this.configure("minion", {
      ...minionSettings(this.id, this.master.retPort),
      // Salt's defaults leave a ZeroMQ subscription down for up to 11 s after its master is back.
      recon_default: 200,
      recon_max: 500,
      // After a disconnect, Salt looks for a connection to this port, 4505 by default, and starts over if it finds none.
      ...(options.software !== "brine" && { publish_port: this.master.publishPort }),
      ...options.settings,
    });
    if (!options.firstRun) writeMinionKeys(this);
  }

  protected override async startRole(awaitSignIn: boolean): Promise<void> {
    using bus = awaitSignIn && this.software !== "brine" ? await this.master.events() : undefined;
    this.spawn("minion");
    if (bus) await this.untilStarted("to announce its start", () => bus.tagged(`salt/minion/${this.id}/start`)[0]);
    else if (awaitSignIn) await this.untilBrineLogs("uplink connected");
  }
}
