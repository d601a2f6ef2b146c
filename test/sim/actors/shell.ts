/** The workload's commands: what they print, and a record of each run. */
import type { Io } from "../../../src/io/io.ts";
import type { Evidence, Execution, Job } from "../evidence.ts";
import { returnName } from "../evidence.ts";
import type { Lifetime } from "../lifetime.ts";
import { Prng } from "../world/prng.ts";
import type { World } from "../world/world.ts";

/** Of an odd length, so that chunks which change places show. */
const FILLER = new Prng(0).bytes(5003).toString("hex").slice(1);

function outputOf({ command, outputBytes }: Job, minion: string): Buffer {
  return Buffer.concat([Buffer.from(returnName(command, minion)), Buffer.alloc(outputBytes, FILLER)]);
}

export function planCommands(world: World, evidence: Evidence): void {
  const prng = world.prng.fork();
  world.onShell = (machine, { command }) => {
    const job = evidence.jobs.get(command);
    return job && { ms: job.runMs + prng.skewed([0, 50]), output: outputOf(job, machine.name) };
  };
}

export function watchShell(world: World, evidence: Evidence, io: Io, minion: string, lifetime?: Lifetime): Io {
  const shell: Io["processes"]["shell"] = async (request) => {
    const job = evidence.jobs.get(request.command) as Job;
    const name = returnName(job.command, minion);
    const execution: Execution = { job, minion, startedAtMs: world.nowMs, ...(lifetime && { lifetime }) };
    world.journal.add(minion, "info", `runs ${job.command}`);
    if (evidence.executions.has(name)) evidence.breach("once", `${job.command} ran twice on ${minion}`);
    evidence.executions.set(name, execution);

    const result = await io.processes.shell(request);
    world.journal.add(minion, "info", `${job.command} ended with ${result.status}`);
    execution.ended = { atMs: world.nowMs, output: result.output.toString(), cut: result.bytesCut > 0 };
    return result;
  };
  return { ...io, processes: { shell } };
}
