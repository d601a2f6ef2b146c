import { clock } from "../../src/io/clock.ts";
import { within } from "../../src/io/timing.ts";
import { messageOf } from "../../src/observe/message.ts";
import type { Transport } from "../../src/wire/transport.ts";
import type { Admission } from "./credentials.ts";
import { filler } from "./functions.ts";
import { STATE_RESULT_BYTES } from "./highstate.ts";
import { identityFor } from "./identities.ts";
import { inTurn } from "./in-turn.ts";
import { Ledger } from "./ledger.ts";
import { SwarmMinion } from "./minion.ts";
import { Master } from "./sign-in.ts";

const START_TIMEOUT_MS = 120_000;
/** Between one round of offering keys and the next. */
const KNOCK_GAP_MS = 2_000;
/** A launched swarm may run for days, so its ledger keeps only the latest jobs. */
const LAUNCHED_JOBS_MAX = 1_000;

export interface SwarmOptions {
  /** The master's request port. */
  port: number;
  minions: number;
  /** Loopback by default. */
  host?: string;
  /** By default the one that the master names at sign-in. */
  publishPort?: number;
  transport?: Transport;
  /** Ids are `<prefix>-0`, `<prefix>-1` and so on. The default is `swarm`. */
  prefix?: string;
  /** Each minion draws its wait for a reply from this range, once. The default is Salt's, 5 to 10. */
  replySeconds?: readonly [min: number, max: number];
  /** Sends of one request without a reply before it is dropped. The default is Salt's, 3. */
  tries?: number;
  /** The number in the first id. The default is 0. */
  firstIndex?: number;
  /** A folder that keeps the keys between runs. By default they last as long as the process. */
  keys?: string;
  /** The most first sign-ins in a second. By default they go as fast as the master answers. */
  perSecond?: number;
  /** Whether minions have grains, which they send in a request for pillar at their start. The default is no. */
  grains?: boolean;
  /** The size of the result of `state.apply`. The default is 46 KB. */
  resultBytes?: number;
}

export interface EventFlood {
  /** From all minions together. */
  count: number;
  /** The size of each event's filler. */
  bytes: number;
  /** Events to a request. The default is 1. */
  batch?: number;
  /** Tags are `<tag>/<minion id>`. The default is `swarm/event`. */
  tag?: string;
}

/** Simulated minions of one master, each with its own sign-in and connections. */
export class Swarm {
  /** How the latest try went, for each minion that has made one and is not in yet. */
  private readonly outside = new Map<SwarmMinion, Admission>();
  private stopped = false;

  private constructor(
    readonly ids: readonly string[],
    readonly minions: readonly SwarmMinion[],
    readonly ledger: Ledger,
  ) {}

  /** Resolves when every minion has signed in, subscribed and sent its start events. */
  static async start(options: SwarmOptions): Promise<Swarm> {
    const swarm = await Swarm.create(options, Number.POSITIVE_INFINITY);
    const start = (minion: SwarmMinion) => within(clock, START_TIMEOUT_MS, `start of ${minion.id}`, minion.start());
    try {
      await inTurn(swarm.minions, start, options.perSecond);
    } catch (error) {
      swarm.stop();
      throw new Error(`${messageOf(error)}; the last failed sign-in: ${swarm.ledger.signInFailure ?? "none"}`);
    }
    return swarm;
  }

  /** Resolves at once. Each minion offers its key until the master accepts it, and holds up no other meanwhile. */
  static async launch(options: SwarmOptions): Promise<Swarm> {
    const swarm = await Swarm.create(options, LAUNCHED_JOBS_MAX);
    void swarm.knockUntilAdmitted(options.perSecond);
    return swarm;
  }

  private static async create(options: SwarmOptions, jobsMax: number): Promise<Swarm> {
    const { port, host = "127.0.0.1", transport = "zeromq", prefix = "swarm", publishPort, keys } = options;
    const {
      replySeconds = [5, 10],
      tries = 3,
      firstIndex = 0,
      grains = false,
      resultBytes = STATE_RESULT_BYTES,
    } = options;
    const ids = Array.from({ length: options.minions }, (_, index) => `${prefix}-${firstIndex + index}`);
    const ledger = new Ledger(ids, jobsMax);
    const master = new Master({ address: { host, port }, transport });
    const context = { master, ledger, host, publishPort, replySeconds, tries, firstIndex, grains, resultBytes };
    const create = async (id: string, index: number) =>
      new SwarmMinion(id, index, await identityFor(firstIndex + index, keys), context);
    return new Swarm(ids, await Promise.all(ids.map(create)), ledger);
  }

  /** After `launch`, how many minions are ready for jobs, have a key that waits to be accepted, or could not sign in. */
  get standing(): { ready: number; pending: number; failed: number } {
    const ready = this.minions.filter((minion) => minion.subscribed && !this.outside.has(minion)).length;
    const count = (admission: Admission) => [...this.outside.values()].filter((each) => each === admission).length;
    return { ready, pending: count("pending"), failed: count("failed") };
  }

  /** How many minions have a live subscription. */
  get subscribed(): number {
    return this.minions.filter((minion) => minion.subscribed).length;
  }

  /** Returns and events that are waiting or under way. */
  get unanswered(): number {
    return this.minions.reduce((sum, minion) => sum + minion.unanswered, 0);
  }

  /** Ends every `swarm.hold` job that has arrived, so that their returns go out. */
  release(): void {
    for (const minion of this.minions) minion.release();
  }

  /** Sends as fast as the master answers. Each event's data is `{n, filler}`. Returns how many were acknowledged. */
  async flood({ count, bytes, batch = 1, tag = "swarm/event" }: EventFlood): Promise<number> {
    let sent = 0;
    let acknowledged = 0;
    const sendInTurn = async (minion: SwarmMinion): Promise<void> => {
      while (sent < count) {
        const event = () => ({ tag: `${tag}/${minion.id}`, data: { n: sent++, filler: filler(bytes) } });
        const events = Array.from({ length: Math.min(batch, count - sent) }, event);
        if (await minion.fire(...events)) acknowledged += events.length;
      }
    };
    await Promise.all(this.minions.map(sendInTurn));
    return acknowledged;
  }

  /** Each minion signs in once more, with a token, and keeps its connections. */
  signInBeside(): Promise<void> {
    return inTurn(this.minions, (minion) => minion.signInBeside());
  }

  stop(): void {
    this.stopped = true;
    for (const minion of this.minions) minion.stop();
  }

  [Symbol.dispose](): void {
    this.stop();
  }

  private async knockUntilAdmitted(perSecond: number | undefined): Promise<void> {
    const knock = async (minion: SwarmMinion): Promise<void> => {
      if (this.stopped) return;
      this.outside.set(minion, await minion.knock());
      if (this.outside.get(minion) !== "accepted") return;
      await minion.start();
      this.outside.delete(minion);
    };
    await inTurn(this.minions, knock, perSecond);
    while (this.outside.size > 0 && !this.stopped) {
      await Bun.sleep(KNOCK_GAP_MS);
      await inTurn([...this.outside.keys()], knock, perSecond);
    }
  }
}
