/** What a Brine host says of itself. */
import { readFileSync } from "node:fs";
import { ControlClient } from "../src/control/socket/client.ts";
import { system } from "../src/io/system.ts";
import type { UplinkStatus } from "../src/link/up/uplink.ts";
import type { MasterHost } from "../test/support/master-host.ts";

export interface Status {
  event_readers: number;
  uplinks: UplinkStatus[];
  store: { bytes: number };
  outboxes: Record<string, { bytes: number; returns: number; backlog: number }>;
  queues: Record<string, { peak: number; limit: number }>;
  warnings: Record<string, number>;
}

/** As `brine run brine.status` gives it, without the cost of starting that command. */
export async function statusOf(host: MasterHost): Promise<Status> {
  const client = new ControlClient(system, host.sockDir);
  const status: unknown = await client.ask(() => ({ cmd: "status" })).finally(() => client.close());
  return status as Status;
}

/** The returns that a relay has yet to hand to the masters above it. */
export async function returnsOwed(relay: MasterHost): Promise<number> {
  const { outboxes } = await statusOf(relay);
  return Object.values(outboxes).reduce((sum, { returns, backlog }) => sum + returns + backlog, 0);
}

/** Over all of the host's runs. */
export function errorsLogged(host: MasterHost): string[] {
  return readFileSync(host.daemon.logPath, "utf8").match(/^.*"level":"(error|fatal)".*$/gm) ?? [];
}
