import { expect, test } from "bun:test";
import fc from "fast-check";
import { PAIRING_MS } from "../../../src/fleet/presence/site.ts";
import { WARMING_MS_MAX } from "../../../src/fleet/presence/warming.ts";
import { type Daemon, type Kind, Master } from "./rig.ts";

const ADDRESSES = ["10.0.0.1", "10.0.0.2"];
const KINDS: Kind[] = ["zeromq", "zeromq", "zeromq", "tcp", "brine"];
// biome-ignore format: a table
const ACTIONS = [
  "advance", "advance", "advance", "advance", "advance", "advance", "start", "start", "kill", "kill", "time out",
  "shed", "drop", "hint", "salt-call", "pause", "rest", "restart", "crash",
] as const;

const step = fc.record({
  action: fc.constantFrom(...ACTIONS),
  who: fc.nat(4),
  either: fc.boolean(),
  kind: fc.constantFrom(...KINDS),
  address: fc.constantFrom(...ADDRESSES),
});
type Step = typeof step extends fc.Arbitrary<infer Value> ? Value : never;

class World {
  readonly master = new Master();
  /** The last two share an id. */
  readonly daemons = [
    ...["a", "b", "c", "d"].map((id) => this.master.daemon(id)),
    this.master.daemon("d", "zeromq", undefined, "relay"),
  ];
  readonly running = new Set<Daemon>();
  /** What a watcher believes. */
  readonly watched = new Map<Daemon, string>();

  async start(): Promise<void> {
    this.master.relays.set("d", true);
    await this.master.start();
    const look = (daemon: Daemon): unknown => this.watched.set(daemon, JSON.stringify(daemon.whereabouts));
    this.daemons.forEach(look);
    this.master.presence.watch((id) => this.daemons.filter((daemon) => daemon.id === id).map(look));
  }

  async take({ action, who, either, kind, address }: Step): Promise<void> {
    const { master, running } = this;
    const daemon = this.daemons[who] as Daemon;
    if (action === "pause") return master.pass(200);
    if (action === "rest") return master.pass(either ? 2 * PAIRING_MS : WARMING_MS_MAX);
    if (action === "restart" || action === "crash") return this.restart(action === "restart", either);
    if (!running.has(daemon)) {
      const host = running.values().find(({ id }) => id === daemon.id)?.address ?? address;
      Object.assign(daemon, { kind, address: host }).signIn();
      if (action === "salt-call") return daemon.call()();
      running.add(daemon);
      if (action === "start") daemon.subscribe().prove();
      return;
    }
    if (action === "kill") running.delete(daemon.kill(either));
    else if (action === "time out") daemon.closeRequests();
    else if (action === "hint" && daemon.kind === "zeromq") daemon.hint();
    else if (action === "shed") daemon.unsubscribe(true);
    else if (action === "salt-call") daemon.call()();
    else if (action === "drop") {
      // Two daemons at one address that each close one connection at the same moment look like one that ended.
      await master.pass(2 * PAIRING_MS);
      daemon.unsubscribe();
      await master.pass(2 * PAIRING_MS);
    } else if (daemon.reachable) daemon.prove();
    else daemon.subscribe();
  }

  /** ZeroMQ minions may come back without a sign-in. */
  private async restart(cleanly: boolean, hinting: boolean): Promise<void> {
    // What a crash makes it forget is at most a second old.
    await (cleanly ? this.master.stop() : this.master.pass(2000));
    await this.start();
    for (const daemon of this.running) {
      // One that was between its sign-in and its subscription cannot be told from a salt-call that has ended.
      const starting = !daemon.reachable;
      daemon.cutOff();
      if (daemon.kind === "tcp" || starting) daemon.signIn();
      if (daemon.kind === "zeromq" && hinting) daemon.hint();
    }
  }
}

test("a peer that can get a job is never down, watchers miss nothing, and doubts end", async () => {
  const holds = fc.asyncProperty(fc.array(step, { maxLength: 60, size: "max" }), async (steps) => {
    const world = new World();
    const { master, daemons, running, watched } = world;
    await world.start();
    for (const each of steps) {
      await world.take(each);
      for (const daemon of daemons) {
        if (daemon.reachable) expect(daemon.state).not.toBe("down");
        if (!running.has(daemon) && daemon.id !== "d") expect(daemon.state).not.toBe("up");
      }
    }
    await master.pass(WARMING_MS_MAX);
    await master.pass(200);
    for (const daemon of daemons) expect(watched.get(daemon)).toBe(JSON.stringify(daemon.whereabouts));

    for (const daemon of running) daemon.subscribe();
    for (const daemon of running) daemon.prove();
    await master.pass(200);
    for (const daemon of daemons) {
      expect(daemon.state).toBe(running.has(daemon) ? "up" : "down");
      expect(watched.get(daemon)).toBe(JSON.stringify(daemon.whereabouts));
    }
  });
  await fc.assert(holds, {
    seed: Number(process.env.BRINE_SEED ?? -859401922),
    numRuns: process.env.BRINE_MATRIX === "full" ? 30_000 : 1000,
  });
}, 600_000);
