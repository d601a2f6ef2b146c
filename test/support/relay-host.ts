import type { Settings } from "./host.ts";
import { MasterHost, type MasterOptions } from "./master-host.ts";
import { minionSettings, writeMinionKeys } from "./minion-identity.ts";
import { LOOPBACK } from "./ports.ts";

export interface RelayOptions extends MasterOptions {
  master: MasterHost;
  /** Added to the `minion` file, from which a relay takes its id and its uplink's settings. */
  minionSettings?: Settings;
}

// Salt reads exactly this value as "use the port that the sign-in reply names". Without it a syndic dials the top on
// its own master's publish port.
const PORT_FROM_SIGN_IN = 4506;

/** A syndic host: salt-master and salt-syndic, or one `brine syndic`. */
export class RelayHost extends MasterHost {
  readonly master: MasterHost;

  constructor({ master, id = "relay", transport = master.transport, ...options }: RelayOptions) {
    const settings = { syndic_master: LOOPBACK, syndic_master_port: master.retPort, ...options.settings };
    super({ ...options, id, transport, settings });
    this.master = master;
    this.configure("minion", {
      ...minionSettings(id, this.retPort),
      publish_port: PORT_FROM_SIGN_IN,
      ...options.minionSettings,
    });
    writeMinionKeys(this);
  }

  protected override async startRole(awaitSignIn: boolean): Promise<void> {
    if (this.software === "brine") {
      this.spawn("syndic");
      await this.untilBrineLogs("ready");
      if (awaitSignIn) await this.untilBrineLogs("uplink connected");
      return;
    }
    await super.startRole(awaitSignIn);
    using bus = awaitSignIn ? await this.master.events() : undefined;
    this.spawn("syndic");
    if (bus) await this.untilStarted("to announce its start", () => bus.tagged(`salt/syndic/${this.id}/start`)[0]);
  }
}
