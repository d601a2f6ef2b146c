import { availableParallelism } from "node:os";
import type { Settings } from "../../test/support/host.ts";
import type { MasterHost } from "../../test/support/master-host.ts";
import type { Software, Transport } from "../../test/support/releases.ts";
import { Caller } from "../caller.ts";
import { startRelay, startSwarm, startTop } from "../hosts.ts";
import { progress, withProgress } from "../scenario.ts";
import type { Swarm } from "../swarm/swarm.ts";
import { untilQuiet } from "../usage.ts";

export const STOCK = "3008.4";
/** The job cache and the events stay on, since Brine too stores and announces everything. */
export const STOCK_TUNING = {
  // One for each core, since each worker counts toward its memory.
  worker_threads: Math.max(2, availableParallelism()),
  // So that no publish and no connection is dropped.
  pub_hwm: 100_000,
  zmq_backlog: 10_000,
  // After the default 5 to 10 s, a syndic sends its whole batch again to a busy top.
  return_retry_timer: 120,
  return_retry_timer_max: 120,
};

/** Salt's own 5 to 10 s would make minions resend to a busy stock relay, and charge it for the duplicates. */
const PATIENT = { replySeconds: [120, 120] } as const;

export const EVERY_MINION = "swarm-*";

/** A top with one relay, and the minions below that. */
export class Tree {
  readonly swarms: Swarm[] = [];

  private constructor(
    readonly top: MasterHost,
    readonly relay: MasterHost,
    readonly caller: Caller,
    private readonly stack: AsyncDisposableStack,
  ) {}

  static async start(software: Software, transport: Transport, settings: Settings): Promise<Tree> {
    progress(`${software}: starting a top and a relay`);
    await using stack = new AsyncDisposableStack();
    const top = stack.adopt(await startTop(software, transport, settings), (host) => host.stop());
    // A syndic reads both files, and takes a setting that minions know from the minion's.
    const relay = stack.adopt(await startRelay(top, { settings, minionSettings: settings }), (host) => host.stop());
    return new Tree(top, relay, stack.use(await Caller.connect(top)), stack.move());
  }

  get software(): Software {
    return this.top.software;
  }

  get ids(): string[] {
    return this.swarms.flatMap((swarm) => swarm.ids);
  }

  /** Adds minions until there are this many, and waits until all have answered and the hosts are at rest. */
  async growTo(count: number): Promise<void> {
    const minions = count - this.ids.length;
    if (minions === 0) return;
    const prefix = `swarm-${this.swarms.length}`;
    const starting = startSwarm(this.relay, { minions, prefix, ...PATIENT });
    const keys = () => `${this.software}: ${this.relay.keysIn("minions").length} of ${count} keys accepted`;
    this.swarms.push(this.stack.use(await withProgress(keys, starting)));
    await this.untilQuiet();
    const returns = () => `${this.software}: a first ping of all; ${this.caller.bus.returns} returns so far`;
    await withProgress(returns, this.caller.warmUp(EVERY_MINION, count));
    await this.untilQuiet();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.stack.disposeAsync();
  }

  private untilQuiet(): Promise<void> {
    return withProgress(() => `${this.software}: waiting for the hosts to go quiet`, untilQuiet(this.relay, this.top));
  }
}
