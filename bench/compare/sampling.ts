import { format, type Spread, spreadOf } from "../figures.ts";
import { progress, withProgress } from "../scenario.ts";
import { cpuMs, type Daemons, untilQuiet } from "../usage.ts";

export interface Effort {
  repeats: number;
  /** A sample goes on until its hosts have used this much, so that it holds its share of garbage collection. */
  sampleCpuMs: number;
}

export interface CpuSample {
  rounds: number;
  /** For each host, the milliseconds per unit of work. */
  each: number[];
  together: number;
}

/** `round` does some work, throws unless all of it arrived, and tells how many units it was. */
export async function sampleCpu(hosts: Daemons[], effort: Effort, round: () => Promise<number>): Promise<CpuSample> {
  const before = hosts.map((host) => cpuMs(host));
  const startMs = before.reduce((sum, each) => sum + each);
  let [rounds, units] = [0, 0];
  do {
    units += await round();
    rounds++;
  } while (cpuMs(...hosts) - startMs < effort.sampleCpuMs);
  await untilQuiet(...hosts);
  const each = hosts.map((host, index) => (cpuMs(host) - (before[index] ?? 0)) / units);
  return { rounds, each, together: each.reduce((sum, ms) => sum + ms) };
}

/**
 * Bun compiles code only once it has run often, so a first sample is dropped. But one that a single round filled is
 * kept: such a host is too slow to warm up, and to sample once more.
 */
export async function repeat<Sample extends CpuSample>(
  what: string,
  { repeats }: Effort,
  take: () => Promise<Sample>,
): Promise<Sample[]> {
  const samples: Sample[] = [];
  for (let taken = 0; samples.length < repeats; taken++) {
    const sample = await withProgress(() => `${what}: sampling`, take());
    const warmUp = taken === 0 && sample.rounds > 1;
    if (!warmUp) samples.push(sample);
    const note = warmUp ? "warm-up" : `${samples.length} of ${repeats}`;
    progress(`${what}: ${sample.each.map(format).join(" + ")} ms each in ${sample.rounds} round(s), ${note}`);
  }
  return samples;
}

export const spreadBy = <Sample>(samples: Sample[], figure: (sample: Sample) => number | undefined): Spread =>
  spreadOf(samples.map((sample) => figure(sample) ?? Number.NaN));
