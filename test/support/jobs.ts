import { describeOutcome, printedJson, succeeded } from "./command.ts";
import type { EventReader } from "./event-reader.ts";
import type { Host } from "./host.ts";
import type { MasterHost } from "./master-host.ts";
import { until } from "./until.ts";

export type Returns = Record<string, Record<string, unknown>>;

const PING_INTERVAL_MS = 2_000;

/** The arguments that aim a command at exactly these hosts. */
export function listTarget(hosts: Host[]): string[] {
  return ["-L", hosts.map((host) => host.id).join(",")];
}

/** A map from each host's id to the value expected of it. */
export function byId<H extends Host, Value>(hosts: H[], value: (host: H) => Value): Record<string, Value> {
  return Object.fromEntries(hosts.map((host) => [host.id, value(host)]));
}

/** Publishes a job without waiting for it, and gives its jid. */
export async function startJob(master: MasterHost, args: string[]): Promise<string> {
  const outcome = succeeded(await master.exec(["--async", ...args]));
  const jid = outcome.stdout.match(/\d{20}\S*/)?.[0];
  if (!jid) throw new Error(`No jid printed: ${describeOutcome(outcome)}`);
  return jid;
}

/** The data of each host's return event, once all have come. */
export async function returnsOnBus(bus: EventReader, jid: string, hosts: Host[]): Promise<Returns> {
  const returns: Returns = {};
  for (const { id } of hosts) returns[id] = (await bus.waitFor(`salt/job/${jid}/ret/${id}`)).data;
  return returns;
}

/** What `jobs.lookup_jid` prints, once it names every host. Stock Salt fires a return before it stores it. */
export function returnsInCache(master: MasterHost, jid: string, hosts: Host[]): Promise<Record<string, unknown>> {
  return until(`job ${jid} to be complete in the job cache`, async () => {
    const cached = printedJson(await master.runner(["jobs.lookup_jid", jid, "--out=json"]));
    return hosts.every(({ id }) => id in cached) && cached;
  });
}

/** Pings until each host has answered. A minion that is still reconnecting misses a job, and nothing says when it is back. */
export async function untilAnswering(master: MasterHost, hosts: Host[]): Promise<void> {
  using bus = await master.events();
  const jids: string[] = [];
  let nextPingMs = 0;
  for (const { id } of hosts) {
    await until(`${id} to answer a ping`, async () => {
      if (jids.some((jid) => bus.tagged(`salt/job/${jid}/ret/${id}`).length > 0)) return true;
      if (performance.now() < nextPingMs) return false;
      jids.push(await startJob(master, [...listTarget(hosts), "test.ping"]));
      nextPingMs = performance.now() + PING_INTERVAL_MS;
      return false;
    });
  }
}
