/** Someone at a master, who runs `brine exec` and asks the control socket. */
import { Caller } from "../../../src/control/caller.ts";
import { ControlClient } from "../../../src/control/socket/client.ts";
import type { Answers, Request } from "../../../src/control/socket/protocol.ts";
import { NO_ROOM } from "../../../src/jobs/from-above.ts";
import { messageOf } from "../../../src/observe/message.ts";
import type { StoredReturn } from "../../../src/store/store.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import type { Daemon } from "../daemon.ts";
import type { Job, Status } from "../evidence.ts";
import type { Fleet } from "../fleet.ts";
import { checkBody } from "../judge/return-body.ts";
import { SOCK_DIR } from "../settings.ts";
import { minionsUnder } from "../topology.ts";

const SETTINGS = { sock_dir: SOCK_DIR, timeout: 5, gather_job_timeout: 10, syndic_wait: 5 };
const EXPECTED_FAILURES = [NO_ROOM, "cannot connect", "the master is away", "is no longer in the master's store"];

export interface Order {
  /** A glob, or a list. */
  target: string | string[];
  runMs: number;
  inputBytes: number;
  outputBytes: number;
  withinSeconds: number;
  /** True is `--ttl`, and false `-t`. */
  kept: boolean;
  /** False is `--async`. */
  waits: boolean;
}

/** Resolves with the minions whose returns it printed. */
export async function exec({ world, evidence, topology }: Fleet, master: Daemon, order: Order): Promise<string[]> {
  const { target, withinSeconds } = order;
  const { io, log } = master.tools;
  const matches = (id: string) => (Array.isArray(target) ? target.includes(id) : new Bun.Glob(target).match(id));
  const job: Job = {
    command: `job${evidence.jobs.size + 1}`,
    asker: master.name,
    minions: minionsUnder(topology, master.name).filter(matches),
    runMs: order.runMs,
    inputBytes: order.inputBytes,
    outputBytes: order.outputBytes,
    kept: order.kept,
    askedAtMs: world.nowMs,
    deadlineMs: world.nowMs + withinSeconds * 1000,
  };
  evidence.jobs.set(job.command, job);
  log.info(order, `asks for ${job.command}`);

  const printed: string[] = [];
  const print = (entry: StoredReturn): void => {
    if (printed.includes(entry.minion)) evidence.breach("once", `${job.command}'s caller saw ${entry.minion} twice`);
    printed.push(entry.minion);
    checkBody(evidence, entry, `the caller on ${master.name}`, job);
  };
  const caller = new Caller(io, order.kept ? SETTINGS : { ...SETTINGS, timeout: withinSeconds }, "operator", {
    away: () => evidence.count("path: a caller waited for its master"),
  });
  const arg = [job.command, { __kwarg__: true, env: { INPUT: "x".repeat(job.inputBytes) } }];
  const tgt_type = Array.isArray(target) ? "list" : "glob";
  try {
    const jid = await caller.publish(
      pack({ fun: "cmd.run", arg, tgt: target, tgt_type }),
      order.kept ? withinSeconds : undefined,
    );
    log.info({ jid }, `published ${job.command}`);
    if (jid === null) return printed;
    job.jid = jid;
    evidence.count("work: jobs published");
    const wait = caller.wait(jid);
    while (order.waits && !wait.done) (await wait.next()).returns.forEach(print);
    if (wait.done) job.told = { atMs: world.nowMs, tally: wait.tally };
  } catch (error) {
    const cause = messageOf(error);
    log.info({ cause }, `gave ${job.command} up`);
    if (!EXPECTED_FAILURES.some((text) => cause.includes(text))) evidence.breach("sound", `a caller failed: ${cause}`);
  } finally {
    caller.close();
  }
  evidence.count("work: returns printed by callers", printed.length);
  return printed;
}

/** Undefined if the master cannot be reached. */
async function ask<Command extends Request["cmd"]>(master: Daemon, request: Request & { cmd: Command }) {
  const client: ControlClient = new ControlClient(master.tools.io, SOCK_DIR, { away: () => client.close() });
  const answer: Answers[Command] | undefined = await client.ask<Command>(() => request).catch(() => undefined);
  client.close();
  return answer;
}

export const statusOf = (master: Daemon) => ask(master, { cmd: "status" }) as Promise<Status | undefined>;

export async function lookUp(master: Daemon, jid: string, after = ""): Promise<StoredReturn[]> {
  const page = (await ask(master, { cmd: "lookup", jid, after })) ?? [];
  const last = page.at(-1);
  return last ? [...page, ...(await lookUp(master, jid, last.minion))] : page;
}
