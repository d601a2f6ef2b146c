/** The cost of jobs for the whole fleet, run one after another. */
import { STATE_RESULT_BYTES } from "../swarm/highstate.ts";
import { withPeakMemory } from "./memory.ts";
import type { Figures } from "./rows.ts";
import { type Effort, repeat, sampleCpu, spreadBy } from "./sampling.ts";
import { EVERY_MINION, type Tree } from "./tree.ts";

const JOB_MS_MAX = 300_000;

function sampleJobs({ software, relay, top, caller, ids }: Tree, effort: Effort, fun: string, resultBytes: number) {
  const runJob = async (): Promise<number> => {
    const jid = await caller.publish(EVERY_MINION, fun);
    const job = caller.bus.job(jid);
    if (!(await caller.bus.answered(jid, ids.length, JOB_MS_MAX))) {
      throw new Error(`${software}: only ${job.ids.size} of ${ids.length} returns of ${fun} reached the top`);
    }
    if (job.resultBytesMin < resultBytes) {
      throw new Error(`${software}: a result of ${fun} reached the top cut to ${job.resultBytesMin} bytes`);
    }
    return ids.length;
  };
  return repeat(`${software}: ${fun}, relay + top`, effort, async () => {
    const [cpu, memory] = await withPeakMemory(relay, () => sampleCpu([relay, top], effort, runJob));
    return { ...cpu, memory };
  });
}

export async function measurePings(tree: Tree, effort: Effort): Promise<Figures> {
  const samples = await sampleJobs(tree, effort, "test.ping", 1);
  return {
    relayCpuMs: spreadBy(samples, ({ each }) => each[0]),
    topCpuMs: spreadBy(samples, ({ each }) => each[1]),
    memoryMb: spreadBy(samples, ({ memory }) => memory.own),
    pssMb: spreadBy(samples, ({ memory }) => memory.pss),
    rssMb: spreadBy(samples, ({ memory }) => memory.rss),
    jobsPerSample: samples.map(({ rounds }) => rounds),
  };
}

export async function measureStates(tree: Tree, effort: Effort): Promise<Figures> {
  const samples = await sampleJobs(tree, effort, "state.apply", STATE_RESULT_BYTES);
  return {
    stateCpuMs: spreadBy(samples, ({ together }) => together),
    stateMemoryMb: spreadBy(samples, ({ memory }) => memory.own),
  };
}
