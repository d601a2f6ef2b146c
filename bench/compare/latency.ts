import { formatSpread, type Spread, spreadOf } from "../figures.ts";
import { progress, withProgress } from "../scenario.ts";
import { untilQuiet } from "../usage.ts";
import type { Figures } from "./rows.ts";
import type { Effort } from "./sampling.ts";
import type { Tree } from "./tree.ts";

const PINGS_PER_REPEAT = 10;
/** Bun compiles code only once it has run often, so the first jobs after a start are timed apart. */
const WARM_UP = { rounds: 50, pingsAtOnce: 10 };
/** A stock syndic forwards on a timer of this period. Pings sent back to back would each wait out all of it. */
const GAP_MS_MAX = 500;

/** The gaps are spread evenly over the period. */
async function timePings(ping: () => Promise<number>, count: number): Promise<Spread> {
  const samples: number[] = [];
  for (let index = 0; index < count; index++) {
    await Bun.sleep(((index + 0.5) / count) * GAP_MS_MAX);
    samples.push(await ping());
  }
  return spreadOf(samples);
}

/** For a tree that has just started, with one minion. */
export async function measureLatency({ software, relay, top, caller, ids }: Tree, effort: Effort): Promise<Figures> {
  const ping = () => caller.ping(ids[0] ?? "", 1);
  const status = () => `${software}: pinging one minion`;
  const coldPingMs = await withProgress(status, timePings(ping, PINGS_PER_REPEAT));
  for (let round = 0; effort.warmUp && round < WARM_UP.rounds; round++) {
    await Promise.all(Array.from({ length: WARM_UP.pingsAtOnce }, ping));
  }
  await untilQuiet(relay, top);
  const pingMs = await withProgress(status, timePings(ping, PINGS_PER_REPEAT * effort.repeats));
  progress(`${software}: a ping takes ${formatSpread(pingMs)} ms`);
  return { pingMs, coldPingMs };
}
