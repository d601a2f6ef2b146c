/** Event-loop lag over a period, from two readings of a Brine host's status. */
import type { LagFigures } from "../src/observe/loop-lag.ts";
import { statusOf } from "../test/support/control.ts";
import type { MasterHost } from "../test/support/master-host.ts";

/** Each is the upper bound of a bucket, so the true figure is that or less. */
export interface Lag {
  medianMs: number;
  p99Ms: number;
  maxMs: number;
}

export function lagBetween(before: LagFigures, after: LagFigures): Lag {
  const samples = after.samples - before.samples;
  const quantile = (share: number): number => {
    const [bound] = Object.entries(after.samples_within_ms).find(
      ([ms, within]) => within - (before.samples_within_ms[ms] ?? 0) >= share * samples,
    ) ?? [after.max_ms];
    return Math.min(Number(bound), Math.max(1, after.max_ms));
  };
  return { medianMs: quantile(0.5), p99Ms: quantile(0.99), maxMs: quantile(1) };
}

const readLag = async (host: MasterHost): Promise<LagFigures> => (await statusOf(host)).event_loop_lag;

/** Begins a period. The function that it gives tells the lag from then until it is called. */
export async function watchLag(host: MasterHost): Promise<() => Promise<Lag>> {
  const before = await readLag(host);
  return async () => lagBetween(before, await readLag(host));
}
