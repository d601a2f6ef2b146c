import { Crowd } from "../crowd/crowd.ts";
import { progress, type Report, type Scenario } from "../scenario.ts";
import { describeCleanUp, describeStanding } from "../sizing/advice.ts";
import { cellsOf, describeJob, HEADING, JobBook } from "../sizing/job-book.ts";
import { FLAGS, type Options } from "../sizing/options.ts";
import type { SwarmOptions } from "../swarm/swarm.ts";

const LOOK_EVERY_MS = 500;
const STANDING_EVERY_MS = 2_000;
const SIGNALS = ["SIGINT", "SIGTERM"] as const;

function swarmOptionsOf({ seconds, perProcess, publishPort, grains, ...same }: Options): SwarmOptions {
  return { ...same, grains: grains === "yes", ...(publishPort !== "auto" && { publishPort }) };
}

/** Ends with the time, or with Ctrl-C, which may arrive twice since `bun run` passes it on. */
function ending(seconds: Options["seconds"]): { ended(): boolean } & Disposable {
  let endMs = seconds === "forever" ? Number.POSITIVE_INFINITY : performance.now() + 1000 * seconds;
  const end = (): void => {
    endMs = 0;
  };
  for (const signal of SIGNALS) process.on(signal, end);
  return {
    ended: () => performance.now() >= endMs,
    [Symbol.dispose]() {
      for (const signal of SIGNALS) process.off(signal, end);
    },
  };
}

async function watch(crowd: Crowd, options: Options, ended: () => boolean): Promise<Report> {
  const book = new JobBook();
  const startMs = performance.now();
  let told = { standing: "", atMs: startMs - STANDING_EVERY_MS };
  let secondsToAllIn: number | undefined;
  do {
    await Bun.sleep(LOOK_EVERY_MS);
    const { tallies, ...standing } = await crowd.news();
    const atMs = performance.now();
    if (standing.ready === options.minions) secondsToAllIn ??= (atMs - startMs) / 1000;
    const text = describeStanding(standing, options);
    if (text !== told.standing && atMs - told.atMs >= STANDING_EVERY_MS) {
      told = { standing: text, atMs };
      progress(text);
    }
    for (const job of book.add(tallies)) progress(describeJob(job));
  } while (!ended());
  const jobs = book.figures;
  const status = await crowd.status();
  return {
    table: [HEADING, ...jobs.map(cellsOf)],
    figures: { processes: crowd.pids.length, secondsToAllIn, ...status, jobs },
    checks: {
      "Every minion got in": secondsToAllIn !== undefined,
      "No request was given up": status.givenUp === 0,
      "Every minion that got a job had its return acknowledged": jobs.every((job) => job.acknowledged === job.received),
    },
    goals: {},
  };
}

export const swarm: Scenario<Options> = {
  summary: "Aims simulated minions at a test master of your own, stock or Brine, and reports on each job that you run",
  flags: FLAGS,
  async run(options) {
    const { host, port, transport, minions, perProcess, seconds } = options;
    using time = ending(seconds);
    await using crowd = new Crowd(perProcess === "auto" ? {} : { minionsPerProcess: perProcess });
    await crowd.launch(swarmOptionsOf(options));
    progress(`signing ${minions} in to ${host}:${port} over ${transport}, from ${crowd.pids.length} process(es)`);
    return await watch(crowd, options, time.ended).finally(() => console.error(`\n${describeCleanUp(options)}\n`));
  },
};
