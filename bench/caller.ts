import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { pack, unpack } from "../src/wire/msgpack.ts";
import type { MasterHost } from "../test/support/master-host.ts";
import { LOOPBACK } from "../test/support/ports.ts";
import { BusWatch } from "./bus.ts";
import { clearEnvelope } from "./swarm/envelopes.ts";
import { Requester } from "./swarm/requester.ts";

const JOB_TIMEOUT_SECONDS = 120;
const WARM_UP_TRIES = 5;
const WARM_UP_TIMEOUT_MS = 60_000;

/** Runs jobs on a master as the `salt` command does, stock or Brine alike, without that command's start-up time. */
export class Caller {
  private readonly idle: Requester[] = [];

  private constructor(
    private readonly master: MasterHost,
    readonly bus: BusWatch,
  ) {}

  static async connect(master: MasterHost): Promise<Caller> {
    return new Caller(master, await new BusWatch(master.eventSocket).connect());
  }

  /** Publishes to a glob or a list of ids, and returns the jid. */
  async publish(tgt: string | readonly string[], fun: string, arg: unknown[] = []): Promise<string> {
    const { cacheDir, retPort, transport } = this.master;
    const user = userInfo().username;
    const key = readFileSync(join(cacheDir, `.${user}_key`), "utf8");
    const tgt_type = typeof tgt === "string" ? "glob" : "list";
    const load = { cmd: "publish", tgt, tgt_type, fun, arg, ret: "", jid: "", key, user, to: JOB_TIMEOUT_SECONDS };
    const requester = this.idle.pop() ?? new Requester({ address: { host: LOOPBACK, port: retPort }, transport });
    const reply = await requester.askUnlessClosed(clearEnvelope(pack(load)), JOB_TIMEOUT_SECONDS * 1000);
    this.idle.push(requester);
    const answer = reply && (unpack(reply) as { load?: { jid?: unknown } } | null);
    const jid = answer?.load?.jid;
    if (typeof jid !== "string") throw new Error(`The master took no job: ${JSON.stringify(answer) ?? "no reply"}`);
    return jid;
  }

  /** Milliseconds from sending the publish to reading the last return. It throws unless all `count` arrive. */
  async ping(tgt: string | readonly string[], count: number, timeoutMs = JOB_TIMEOUT_SECONDS * 1000): Promise<number> {
    const startMs = performance.now();
    const jid = await this.publish(tgt, "test.ping");
    const job = this.bus.job(jid);
    if (await this.bus.answered(jid, count, timeoutMs)) return job.lastAtMs - startMs;
    throw new Error(`Only ${job.ids.size} of ${count} returns for job ${jid} reached the bus of ${this.master.id}`);
  }

  /** Pings until all answer. Nothing confirms a subscription, and a master that has just started may hold jobs. */
  async warmUp(tgt: string, count: number): Promise<void> {
    for (let tries = 1; tries < WARM_UP_TRIES; tries++) {
      const timeoutMs = Math.min(WARM_UP_TIMEOUT_MS, 15_000 + 20 * count);
      if (await this.bus.answered(await this.publish(tgt, "test.ping"), count, timeoutMs)) return;
    }
    await this.ping(tgt, count);
  }

  [Symbol.dispose](): void {
    this.bus.close();
    for (const requester of this.idle) requester.close();
  }
}
