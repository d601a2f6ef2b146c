/** Talks to a Brine master as its commands do, without the cost of a process for each question. */
import { Caller } from "../../src/control/caller.ts";
import { ControlClient } from "../../src/control/socket/client.ts";
import type { Answers, Request } from "../../src/control/socket/protocol.ts";
import { clock } from "../../src/io/clock.ts";
import { network } from "../../src/io/network.ts";
import type { UplinkStatus } from "../../src/link/up/uplink.ts";
import type { LagFigures } from "../../src/observe/loop-lag.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import type { Returns } from "./jobs.ts";
import type { MasterHost } from "./master-host.ts";
import { until } from "./until.ts";

const DELIVERY_SECONDS = 60;

export interface Status {
  accepted_keys: number;
  brine_peers: number;
  stock_subscribers: number;
  capacity: { minions: number; limit: number | null };
  open_files: { count: number | null; limit: number | null };
  event_loop_lag: LagFigures;
  event_readers: number;
  uplinks: UplinkStatus[];
  store: { id: string; bytes: number; limit: number };
  outboxes: Record<string, Record<"bytes" | "limit" | "control" | "returns" | "backlog" | "events" | "aside", number>>;
  queues: Record<string, { bytes: number; peak: number; limit: number }>;
  warnings: Record<string, number>;
}

/** A glob, or a list of ids. */
type Target = string | readonly string[];

async function ask<Command extends Request["cmd"]>(
  master: MasterHost,
  request: Request & { cmd: Command },
): Promise<Answers[Command]> {
  const client = new ControlClient({ clock, network }, master.sockDir);
  return client.ask<Command>(() => request).finally(() => client.close());
}

export async function statusOf(master: MasterHost): Promise<Status> {
  return (await ask(master, { cmd: "status" })) as unknown as Status;
}

export async function untilStatus(master: MasterHost, what: string, holds: (status: Status) => unknown) {
  return until(`${master.id} to report ${what}`, async () => {
    const status = await statusOf(master);
    return Boolean(holds(status)) && status;
  });
}

/** How often the master has counted the warnings that contain this text. The log shows them only in batches. */
export async function warningCount(master: MasterHost, text: string): Promise<number> {
  const matching = Object.entries((await statusOf(master)).warnings).filter(([message]) => message.includes(text));
  return matching.reduce((sum, [, count]) => sum + count, 0);
}

export async function untilWarned(master: MasterHost, text: string, times = 1): Promise<void> {
  await until(`${master.id} to warn "${text}" ${times} times`, async () => (await warningCount(master, text)) >= times);
}

export async function untilOutboxesEmpty(relay: MasterHost): Promise<void> {
  await untilStatus(relay, "empty outboxes", ({ outboxes }) => Object.values(outboxes).every(({ bytes }) => !bytes));
}

/** Gives the jid. By default the job may take long to arrive, so that a busy machine cannot make it expire. */
export async function publish(
  master: MasterHost,
  tgt: Target,
  fun: string,
  arg: unknown[] = [],
  withinSeconds = DELIVERY_SECONDS,
): Promise<string> {
  const settings = { sock_dir: master.sockDir, timeout: 5, gather_job_timeout: 10, syndic_wait: 5 };
  const caller = new Caller({ clock, network }, settings, "tester");
  const load = pack({ fun, arg, tgt, tgt_type: typeof tgt === "string" ? "glob" : "list" });
  const jid = await caller.publish(load, withinSeconds).finally(() => caller.close());
  if (jid === null) throw new Error(`No minion of ${master.id} matches ${tgt}`);
  return jid;
}

/** Undefined for a job that is not in the store. */
export async function storedReturns(master: MasterHost, jid: string): Promise<Returns | undefined> {
  const returns: Returns = {};
  for (let after = ""; ; ) {
    const page = await ask(master, { cmd: "lookup", jid, after });
    if (!page) return undefined;
    if (page.length === 0) return returns;
    for (const { minion, body } of page) returns[minion] = unpack(body) as Returns[string];
    after = page.at(-1)?.minion ?? "";
  }
}

/** How many returns a command that began to wait now would get. Unlike a look-up, this needs no job cache. */
export async function followedReturns(master: MasterHost, jid: string): Promise<number> {
  return (await ask(master, { cmd: "follow", jid, cursor: 0, wait_ms: 0 }))?.returns.length ?? 0;
}

/** What each minion returned, once all of `ids` are in the store. */
export async function untilStored(master: MasterHost, jid: string, ids: readonly string[]) {
  const returns = await until(`${master.id} to store job ${jid} of ${ids.slice(0, 5)}`, async () => {
    const stored = await storedReturns(master, jid);
    return stored && ids.every((id) => id in stored) && stored;
  });
  return Object.fromEntries(Object.entries(returns).map(([id, body]) => [id, body.return]));
}

export async function call(master: MasterHost, ids: readonly string[], fun: string, arg: unknown[] = []) {
  return untilStored(master, await publish(master, ids, fun, arg), ids);
}
