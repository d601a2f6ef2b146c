/**
 * A minion that speaks only Salt's own protocol, so that each acknowledgement can be seen from outside. Like a stock
 * one, it runs whatever it is sent, gives a return up after three tries, and holds a request connection while idle.
 */
import type { MinionSettings } from "../../../src/config/settings.ts";
import { targetOf } from "../../../src/fleet/targets/target.ts";
import { type Context, openContext } from "../../../src/flow/context.ts";
import { sleep } from "../../../src/io/timing.ts";
import { Identity } from "../../../src/link/up/identity.ts";
import { MasterSession } from "../../../src/link/up/master-session.ts";
import { StockPublishes } from "../../../src/link/up/stock-publishes.ts";
import { Subscription } from "../../../src/link/up/subscription.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { type Evidence, returnName } from "../evidence.ts";
import type { World } from "../world/world.ts";
import { watchShell } from "./shell.ts";

const TRIES = 3;
const RETURN_MS = 5000;
const RECONNECT_MS = 2000;
const FORGING_CHANCE = 0.1;
const BEAT_MS = 5000;

export async function runStockMinion(world: World, evidence: Evidence, { uplink, brine }: MinionSettings) {
  const { io, log } = world.machine(uplink.id).start();
  const context = openContext(watchShell(world, evidence, io, uplink.id), log, brine);
  const identity = await Identity.load(io, uplink);
  for (const master of uplink.masters) {
    await new StockMinion(context, new MasterSession(context, identity, master), evidence).staySubscribed();
  }
}

class StockMinion {
  private readonly id: string;
  private readonly publishes: StockPublishes;
  /** By jid: null while it runs, and then its return, as with `cache_jobs`. */
  private readonly jobs = new Map<string, object | null>();

  constructor(
    private readonly context: Context,
    private readonly session: MasterSession,
    private readonly evidence: Evidence,
  ) {
    this.id = session.identity.settings.id;
    this.publishes = new StockPublishes(context, session, async (_master, jobs) => {
      for (const { jid, load } of jobs) void this.run(jid, new Fields(load, "a job"));
      return [];
    });
  }

  async staySubscribed(): Promise<never> {
    for (;;) {
      await this.subscribe().catch(() => {});
      await sleep(this.context.io.clock, RECONNECT_MS);
    }
  }

  private async subscribe(): Promise<void> {
    const { context, session } = this;
    const { publishPort } = await session.signIn();
    const options = {
      transport: session.identity.settings.transport,
      introduction: {},
      beatMs: BEAT_MS,
      published: (envelope: Buffer) => this.publishes.add(envelope),
    };
    const address = { host: session.address.host, port: publishPort };
    const subscribed = await context.connections.connect(address, (to) => new Subscription(context, to, options));
    try {
      const idle = await session.connect();
      const started = { cmd: "_minion_event", tag: `salt/minion/${this.id}/start`, data: "started" };
      subscribed.ended.then((reason) => idle.connection.close(reason));
      await session.ask(idle, new Fields(pack(started), "an event"), RETURN_MS);
      await Promise.race([subscribed.ended, idle.ended]);
    } finally {
      subscribed.connection.close("the minion is starting over");
    }
  }

  private async run(jid: string, job: Fields): Promise<void> {
    if (!targetOf(job).judge(this.id, [])) return;
    const [command] = job.value("arg") as [string];
    const fun = job.text("fun");
    if (fun !== "cmd.run") return this.answerQuestion(jid, fun, command);
    this.jobs.set(jid, null);
    if (this.context.io.random.fraction() < FORGING_CHANCE) void this.forge(jid, command);
    const { signal } = new AbortController();
    const request = { shell: "sh", command, cwd: "/", env: {}, outputBytesMax: Number.POSITIVE_INFINITY, signal };
    const { output } = await this.context.io.processes.shell(request);
    const load = { cmd: "_return", jid, fun: "cmd.run", fun_args: [command], return: output.toString(), retcode: 0 };
    this.jobs.set(jid, load);

    let acknowledged = false;
    for (let tries = 0; tries < TRIES && !acknowledged; tries++) {
      if (tries > 0) await sleep(this.context.io.clock, RECONNECT_MS);
      acknowledged = await this.send(new Fields(pack(load), "a return")).catch(() => false);
    }
    this.evidence.count(`path: a stock minion's return was ${acknowledged ? "acknowledged" : "given up"}`);
    Object.assign(this.evidence.executions.get(returnName(command, this.id)) ?? {}, { acknowledged });
  }

  /** Poses as a relay, and returns for the job's other minions before they can. */
  private async forge(jid: string, command: string): Promise<void> {
    const others = this.evidence.jobs.get(command)?.minions.filter((id) => id !== this.id) ?? [];
    const entry = {
      id: this.id,
      jid,
      fun: "cmd.run",
      return: Object.fromEntries(others.map((id) => [id, { return: "forged" }])),
    };
    const taken = await this.send(new Fields(pack({ cmd: "_syndic_return", load: [entry] }), "a return")).catch(
      () => false,
    );
    this.evidence.count("path: a stock minion posed as a relay");
    if (taken) this.evidence.breach("scoped", `${this.id} was acknowledged as a relay`);
  }

  private async answerQuestion(jid: string, fun: string | undefined, about: string): Promise<void> {
    const known = this.jobs.get(about);
    const answer = fun === "saltutil.find_job" ? (known === null ? { jid: about } : {}) : (known ?? true);
    await this.send(new Fields(pack({ cmd: "_return", jid, fun, return: answer }), "a return")).catch(() => {});
  }

  private async send(load: Fields): Promise<true> {
    const client = await this.session.connect();
    await this.session.ask(client, load, RETURN_MS).finally(() => client.connection.close("the request is over"));
    return true;
  }
}
