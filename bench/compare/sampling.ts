import { format, type Spread, spreadOf } from "../figures.ts";
import { progress, withProgress } from "../scenario.ts";
import { cpuMs, type Daemons, untilQuiet } from "../usage.ts";

export interface Effort {
  repeats: number;
  /** A sample goes on until its hosts have used this much, so that it holds its share of garbage collection. */
  sampleCpuMs: number;
  /** Whether to take one more sample first, and drop it. */
  warmUp: boolean;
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

export async function repeat<Sample extends CpuSample>(
  what: string,
  { repeats, warmUp }: Effort,
  take: () => Promise<Sample>,
): Promise<Sample[]> {
  const samples: Sample[] = [];
  for (let number = warmUp ? 0 : 1; number <= repeats; number++) {
    const name = number === 0 ? "warm-up" : `sample ${number} of ${repeats}`;
    const sample = await withProgress(() => `${what}: ${name} is under way`, take());
    progress(`${what}: ${name}, ${sample.each.map(format).join(" + ")} ms each in ${sample.rounds} round(s)`);
    if (number > 0) samples.push(sample);
  }
  return samples;
}

export const spreadBy = <Sample>(samples: Sample[], figure: (sample: Sample) => number | undefined): Spread =>
  spreadOf(samples.map((sample) => figure(sample) ?? Number.NaN));
