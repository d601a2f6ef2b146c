import { clock } from "../../src/io/clock.ts";
import { within } from "../../src/io/timing.ts";
import { messageOf } from "../../src/observe/message.ts";
import type { Transport } from "../../src/wire/transport.ts";
import { filler } from "./functions.ts";
import { identityFor } from "./identities.ts";
import { Ledger } from "./ledger.ts";
import { SwarmMinion } from "./minion.ts";
import { Master } from "./sign-in.ts";

/** A stock master never recovers from thousands of first sign-ins at once. Reconnects are not paced. */
const STARTING_MAX = 32;
const START_TIMEOUT_MS = 120_000;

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
  private constructor(
    readonly ids: readonly string[],
    readonly minions: readonly SwarmMinion[],
    readonly ledger: Ledger,
  ) {}

  /** Resolves when every minion has signed in, subscribed and sent its start events. */
  static async start(options: SwarmOptions): Promise<Swarm> {
    const { port, host = "127.0.0.1", transport = "zeromq", prefix = "swarm", publishPort } = options;
    const { replySeconds = [5, 10], tries = 3 } = options;
    const ids = Array.from({ length: options.minions }, (_, index) => `${prefix}-${index}`);
    const ledger = new Ledger(ids);
    const master = new Master({ address: { host, port }, transport });
    const context = { master, ledger, host, publishPort, replySeconds, tries };
    const create = async (id: string, index: number) => new SwarmMinion(id, index, await identityFor(index), context);
    const swarm = new Swarm(ids, await Promise.all(ids.map(create)), ledger);

    try {
      await swarm.inTurn((minion) => within(clock, START_TIMEOUT_MS, `start of ${minion.id}`, minion.start()));
    } catch (error) {
      swarm.stop();
      throw new Error(`${messageOf(error)}; the last failed sign-in: ${ledger.signInFailure ?? "none"}`);
    }
    return swarm;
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
    return this.inTurn((minion) => minion.signInBeside());
  }

  stop(): void {
    for (const minion of this.minions) minion.stop();
  }

  [Symbol.dispose](): void {
    this.stop();
  }

  private async inTurn(work: (minion: SwarmMinion) => Promise<void>): Promise<void> {
    const waiting = this.minions.values();
    const takeTurns = async (): Promise<void> => {
      for (const minion of waiting) await work(minion);
    };
    await Promise.all(Array.from({ length: STARTING_MAX }, takeTurns));
  }
}
