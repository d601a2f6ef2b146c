/** A top, a relay and its minions, and what the history scenario measures of them. */
import { ControlClient } from "../../src/control/socket/client.ts";
import { system } from "../../src/io/system.ts";
import { brineRelay, brineTop } from "../../test/support/brine-hosts.ts";
import { printedJson, succeeded } from "../../test/support/command.ts";
import type { MasterHost } from "../../test/support/master-host.ts";
import { Caller } from "../caller.ts";
import { startSwarm } from "../hosts.ts";
import { withProgress } from "../scenario.ts";
import type { Past } from "./past.ts";

const JOB_MS_MAX = 120_000;
/** Far above what a return takes, so that only age prunes. */
const STORE_BYTES_PER_RETURN = 4096;

export interface Site {
  top: MasterHost;
  relay: MasterHost;
  /** Pings every minion, and gives the jid once all have answered. */
  runJob(): Promise<string>;
}

export async function startSite(stack: AsyncDisposableStack, minions: number, past?: Past): Promise<Site> {
  const top = stack.adopt(brineTop(), (host) => host.stop());
  const relay = stack.adopt(brineRelay("relay", top), (host) => host.stop());
  if (past) {
    const writing = Promise.all([past.writeTo(top), past.writeTo(relay)]);
    await withProgress(() => `${Math.round(past.written / 2)} returns in each store`, writing);
    const store_limit = Math.max(2 ** 30, STORE_BYTES_PER_RETURN * past.written);
    const settings = { keep_jobs_seconds: past.ageSeconds, brine: { store_limit } };
    for (const host of [top, relay]) host.configure("master", settings);
  }
  for (const host of [top, relay]) await host.start();
  stack.use(await startSwarm(relay, { minions }));
  const caller = stack.use(await Caller.connect(top));
  await caller.warmUp("swarm-*", minions);
  async function runJob(): Promise<string> {
    const jid = await caller.publish("swarm-*", "test.ping");
    if (!(await caller.bus.answered(jid, minions, JOB_MS_MAX))) throw new Error(`Job ${jid} lacks returns`);
    return jid;
  }
  return { top, relay, runJob };
}

/** How many of the past's jobs are gone. Pruning takes the oldest first. */
export async function jobsPruned(host: MasterHost, { jids }: Past): Promise<number> {
  using stack = new DisposableStack();
  const client = stack.adopt(new ControlClient(system, host.sockDir), (each) => each.close());
  let [gone, kept] = [0, jids.length];
  while (gone < kept) {
    const middle = (gone + kept) >> 1;
    const request = { cmd: "follow", jid: jids[middle] ?? "", cursor: Number.MAX_SAFE_INTEGER, wait_ms: 0 } as const;
    if (await client.ask<"follow">(() => request)) kept = middle;
    else gone = middle + 1;
  }
  return gone;
}

/** The whole time of `brine run`, and how many minions or jobs it printed. */
export async function timeRunner(host: MasterHost, args: string[]): Promise<{ ms: number; entries: number }> {
  const startMs = performance.now();
  const outcome = succeeded(await host.runner([...args, "--out=json"]));
  return { ms: performance.now() - startMs, entries: Object.keys(printedJson(outcome)).length };
}

export async function timeStart(host: MasterHost): Promise<number> {
  await host.stop();
  const startMs = performance.now();
  await host.launch();
  return performance.now() - startMs;
}
