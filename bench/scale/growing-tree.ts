import type { MasterHost } from "../../test/support/master-host.ts";
import { RelayHost } from "../../test/support/relay-host.ts";
import type { Transport } from "../../test/support/releases.ts";
import { scratchFolder, writeFiles } from "../../test/support/scratch.ts";
import { Crowd } from "../crowd/crowd.ts";
import { startTop } from "../hosts.ts";
import { progress } from "../scenario.ts";
import { identityFor } from "../swarm/identities.ts";

export const FLEET = "swarm-relay-*";
/** One more minion of the first relay, outside the fleet's jobs and in a process of its own. */
export const LONE = "lone-0";

const STARTING_MAX = 4;
/** A return that is sent again would be work that the next step's figures do not share. */
const PATIENT = { replySeconds: [120, 120] } as const;

const prefixAt = ({ id }: RelayHost): string => `swarm-${id}`;

/** A top, with relays that each have their own swarm. */
export class GrowingTree {
  readonly relays: RelayHost[] = [];
  readonly fleet = new Crowd();
  private readonly lone = new Crowd();
  private readonly passing = new Crowd();
  private readonly keys = scratchFolder();
  private readonly starts: Promise<unknown>[] = [];
  private ended = false;

  private constructor(readonly top: MasterHost) {}

  static async start(transport: Transport): Promise<GrowingTree> {
    return new GrowingTree(await startTop("brine", transport));
  }

  get hosts(): MasterHost[] {
    return [this.top, ...this.relays];
  }

  get swarmPids(): number[] {
    return [...this.fleet.pids, ...this.lone.pids];
  }

  /** The processes that a ping to the lone minion does not pass through. */
  get bystanders(): number[] {
    return [...this.relays.slice(1).map(({ pid }) => pid), ...this.fleet.pids];
  }

  /** Adds relays until there are `count`, and gives the seconds that their minions took to sign in. */
  async grow(count: number, minions: number): Promise<number> {
    const from = this.relays.length;
    const numbers = Array.from({ length: count - from }, (_, index) => from + index + 1);
    await this.inTurns(numbers, (number) => this.addRelay(`relay-${number}`, minions));

    const startMs = performance.now();
    await this.inTurns(this.relays.slice(from), async (relay) => {
      await this.signIn(this.fleet, relay, prefixAt(relay), minions);
      progress(`${this.fleet.ids.length} of ${count * minions} minions have signed in`);
    });
    const seconds = (performance.now() - startMs) / 1000;
    // ZeroMQ subscribers are each sent every job, in the order that they came, so the last waits longest.
    if (from === 0) await this.inTurns(this.relays.slice(0, 1), (relay) => this.signIn(this.lone, relay, "lone", 1));
    return seconds;
  }

  /** Gives the top work through a relay that then leaves. Call it before the tree grows. */
  async withPassingRelay(minions: number, work: (target: string) => Promise<unknown>): Promise<void> {
    await this.inTurns(["passing"], (id) => this.addRelay(id, minions));
    await this.inTurns(this.relays, (relay) => this.signIn(this.passing, relay, prefixAt(relay), minions));
    await work("swarm-passing-*");
    await this.passing[Symbol.asyncDispose]();
    await this.relays.pop()?.stop(0);
  }

  /** Also while it is growing. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.ended = true;
    await Promise.all([this.fleet, this.lone, this.passing].map((crowd) => crowd[Symbol.asyncDispose]()));
    await Promise.allSettled(this.starts);
    await Promise.all(this.hosts.map((host) => host.stop(0)));
  }

  /** Its minions' keys are accepted beforehand, as in a fleet that exists. Filing one would take two syncs of the disk. */
  private async addRelay(id: string, minions: number): Promise<void> {
    const relay = new RelayHost({ id, master: this.top, software: "brine" });
    for (let index = 0; index < minions; index++) {
      const { keys } = await identityFor(index, this.keys);
      writeFiles(relay.pkiDir, { [`minions/${prefixAt(relay)}-${index}`]: keys.public.pem });
    }
    this.relays.push(relay);
    await relay.start();
    progress(`${id} has started`);
  }

  private signIn(crowd: Crowd, { retPort: port, transport }: RelayHost, prefix: string, minions: number) {
    return crowd.add({ port, transport, prefix, minions, keys: this.keys, ...PATIENT });
  }

  private async inTurns<Item>(items: Item[], start: (item: Item) => Promise<unknown>): Promise<void> {
    const waiting = items.values();
    const starts = Array.from({ length: STARTING_MAX }, async () => {
      for (const item of waiting) {
        if (this.ended) throw new Error("The tree has been stopped");
        await start(item);
      }
    });
    this.starts.push(...starts);
    await Promise.all(starts);
  }
}
