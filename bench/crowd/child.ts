/** A process that holds swarms and does with them what its parent asks. */
import { messageOf } from "../../src/observe/message.ts";
import { Swarm, type SwarmOptions } from "../swarm/swarm.ts";

const swarms = new Map<number, Swarm>();

function swarmAt(slot: number): Swarm {
  const swarm = swarms.get(slot);
  if (!swarm) throw new Error("The swarm is not running");
  return swarm;
}

const procedures = {
  async start(slot: number, options: SwarmOptions): Promise<readonly string[]> {
    swarms.set(slot, await Swarm.start(options));
    return swarmAt(slot).ids;
  },
  async launch(slot: number, options: SwarmOptions): Promise<readonly string[]> {
    swarms.set(slot, await Swarm.launch(options));
    return swarmAt(slot).ids;
  },
  news(slot: number) {
    const { standing, ledger } = swarmAt(slot);
    return { ...standing, signInFailure: ledger.signInFailure, tallies: ledger.takeTallies() };
  },
  status(slot: number) {
    const { subscribed, unanswered, ledger } = swarmAt(slot);
    return { subscribed, unanswered, repeatedDeliveries: ledger.repeatedDeliveries, ...ledger.counts };
  },
  acknowledged: (slot: number, jid: string): string[] => swarmAt(slot).ledger.acknowledged(jid),
  flood: (slot: number, ...flood: Parameters<Swarm["flood"]>) => swarmAt(slot).flood(...flood),
  release: (slot: number): void => swarmAt(slot).release(),
};

export type Procedures = typeof procedures;
export type Call = { serial: number; name: keyof Procedures; args: unknown[] };
export type Reply = { serial: number } & ({ value: unknown } | { error: string });

process.on("message", async ({ serial, name, args }: Call) => {
  try {
    process.send?.({ serial, value: await Reflect.apply(procedures[name], undefined, args) } satisfies Reply);
  } catch (error) {
    process.send?.({ serial, error: messageOf(error) } satisfies Reply);
  }
});
// The kernel closes the channel however the parent ends, SIGKILL included.
process.on("disconnect", () => process.exit());
