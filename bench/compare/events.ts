import { clock } from "../../src/io/clock.ts";
import { within } from "../../src/io/timing.ts";
import { filler } from "../swarm/functions.ts";
import type { Figures } from "./rows.ts";
import { type Effort, repeat, sampleCpu, spreadBy } from "./sampling.ts";
import type { Tree } from "./tree.ts";

const EVENT_BYTES = 1_000;
const ROUND_MS_MAX = 300_000;

/** Each minion sends one event, which keeps it far below Brine's rate limit for a sender. */
async function forwardRound({ software, relay, caller, swarms, ids }: Tree): Promise<number> {
  const prefix = `swarm/event/${crypto.randomUUID().slice(0, 8)}`;
  const awaited = new Set(ids.map((id) => `syndic/${relay.id}/${prefix}/${id}`));
  const arrived = Promise.withResolvers<void>();
  caller.bus.onOtherEvent = ({ tag, data }) => {
    if (!awaited.has(tag) || data.length < EVENT_BYTES) return;
    awaited.delete(tag);
    if (awaited.size === 0) arrived.resolve();
  };
  const minions = swarms.flatMap((swarm) => swarm.minions);
  const sent = minions.map((minion) =>
    minion.fire({ tag: `${prefix}/${minion.id}`, data: { text: filler(EVENT_BYTES) } }),
  );
  await within(clock, ROUND_MS_MAX, "events", Promise.all([arrived.promise, ...sent])).catch(() => {
    throw new Error(`${software}: only ${ids.length - awaited.size} of ${ids.length} events reached the top`);
  });
  return ids.length;
}

export async function measureEvents(tree: Tree, effort: Effort): Promise<Figures> {
  const sample = () => sampleCpu([tree.relay, tree.top], effort, () => forwardRound(tree));
  const samples = await repeat(`${tree.software}: events, relay + top`, effort, sample);
  return { eventCpuMs: spreadBy(samples, ({ together }) => together) };
}
