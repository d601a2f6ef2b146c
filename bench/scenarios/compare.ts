import { availableParallelism } from "node:os";
import type { Host } from "../../test/support/host.ts";
import type { Software, Transport } from "../../test/support/releases.ts";
import { Caller } from "../caller.ts";
import { format, formatSpread, spreadOf } from "../figures.ts";
import { oneOf, transportFlag, wholeNumber } from "../flags.ts";
import { startRelay, startSwarm, startTop } from "../hosts.ts";
import { progress, type Report, type Scenario } from "../scenario.ts";
import { cpuMs, untilQuiet } from "../usage.ts";

const STOCK = "3008.4";
const PINGS_PER_REPEAT = 15;
/** Bun compiles code only once it has run often, so the first jobs after a start are timed apart. */
const WARM_UP = { rounds: 50, pingsAtOnce: 10 };
/** A stock syndic forwards on a timer of this period. Pings sent back to back would each wait out all of it. */
const PING_GAP_MS_MAX = 500;
/** /proc counts in hundredths of a second, so a sample this long is good to 2%. */
const SAMPLE_CPU_MS_MIN = 1_000;
/** Salt's own 5 to 10 s would make minions resend to a busy stock relay, and charge it for the duplicates. */
const PATIENT = { replySeconds: [120, 120] } as const;

const STOCK_TUNING = { worker_threads: Math.max(2, availableParallelism()), pub_hwm: 100_000, zmq_backlog: 10_000 };

const HEADING = "Milliseconds: median (range)";
const MEASURES = {
  relayCpuMs: { title: "CPU per test.ping return, relay host", goal: 30 },
  topCpuMs: { title: "CPU per test.ping return, top", goal: 30 },
  pingMs: { title: "Ping through a relay with one minion", goal: 20 },
  coldPingMs: { title: "The same, just after a start", goal: undefined },
};

interface Options {
  minions: number;
  repeats: number;
  sides: "both" | "brine" | "stock";
  transport: Transport;
}

type Side = Awaited<ReturnType<typeof measure>>;

async function samplePings(caller: Caller, id: string, count: number): Promise<number[]> {
  const samples: number[] = [];
  for (let index = 0; index < count; index++) {
    await Bun.sleep(Math.random() * PING_GAP_MS_MAX);
    samples.push(await caller.ping(id, 1));
  }
  return samples;
}

/** Pings the whole fleet, one job after another, and gives each host's CPU time per return. */
async function sampleCpu(caller: Caller, minions: number, relay: Host, top: Host) {
  const [relayBefore, topBefore] = [cpuMs(relay), cpuMs(top)];
  const used = () => ({ relay: cpuMs(relay) - relayBefore, top: cpuMs(top) - topBefore });
  let jobs = 0;
  for (; Math.min(...Object.values(used())) < SAMPLE_CPU_MS_MIN; jobs++) await caller.ping("swarm-*", minions);
  await untilQuiet(relay, top);
  const total = used();
  return { jobs, relay: total.relay / (jobs * minions), top: total.top / (jobs * minions) };
}

async function measure(software: Software, { transport, minions, repeats }: Options) {
  progress(`${software}: starting a top and a relay`);
  const settings = software === "brine" ? {} : STOCK_TUNING;
  const top = await startTop(software, transport, settings);
  const relay = await startRelay(top, { settings });
  try {
    using caller = await Caller.connect(top);
    using _solo = await startSwarm(relay, { minions: 1, prefix: "swarm-solo", ...PATIENT });
    await caller.warmUp("swarm-*", 1);
    const coldPingMs = spreadOf(await samplePings(caller, "swarm-solo-0", PINGS_PER_REPEAT));
    for (let round = 0; round < WARM_UP.rounds; round++) {
      await Promise.all(Array.from({ length: WARM_UP.pingsAtOnce }, () => caller.ping("swarm-solo-0", 1)));
    }
    await untilQuiet(relay, top);
    const pingMs = spreadOf(await samplePings(caller, "swarm-solo-0", PINGS_PER_REPEAT * repeats));
    progress(`${software}: a ping takes ${formatSpread(pingMs)} ms`);

    using _rest = await startSwarm(relay, { minions: minions - 1, ...PATIENT });
    await untilQuiet(relay, top);
    await caller.warmUp("swarm-*", minions);
    await sampleCpu(caller, minions, relay, top);
    const samples = [];
    while (samples.length < repeats) {
      const sample = await sampleCpu(caller, minions, relay, top);
      samples.push(sample);
      progress(
        `${software}: ${sample.jobs} job(s); relay ${format(sample.relay)}, top ${format(sample.top)} ms per return`,
      );
    }
    return {
      relayCpuMs: spreadOf(samples.map((sample) => sample.relay)),
      topCpuMs: spreadOf(samples.map((sample) => sample.top)),
      pingMs,
      coldPingMs,
      jobsPerSample: samples.map((sample) => sample.jobs),
      duplicates: caller.bus.duplicates,
    };
  } finally {
    await relay.stop();
    await top.stop();
  }
}

const namesOfMeasures = Object.keys(MEASURES) as (keyof typeof MEASURES)[];

function reportOfOne(name: string, side: Side): Report {
  const rows = namesOfMeasures.map((measure) => [MEASURES[measure].title, formatSpread(side[measure])]);
  return { table: [[HEADING, name], ...rows], figures: side, checks: {}, goals: {} };
}

function reportOfBoth(stock: Side, brine: Side): Report {
  const results = namesOfMeasures.map((name) => {
    return { name, ...MEASURES[name], ratio: stock[name].median / brine[name].median };
  });
  const rows = results.map(({ name, title, ratio }) => {
    return [title, formatSpread(stock[name]), formatSpread(brine[name]), format(ratio)];
  });
  const goals = results.flatMap(({ title, goal, ratio }) => {
    return goal ? [[`${title}: ${goal} times less than Salt`, ratio >= goal]] : [];
  });
  return {
    table: [[HEADING, `Salt ${STOCK}`, "Brine", "Ratio"], ...rows],
    figures: { stock, brine, ratios: Object.fromEntries(results.map(({ name, ratio }) => [name, ratio])) },
    checks: {},
    goals: Object.fromEntries(goals),
  };
}

export const compare: Scenario<Options> = {
  summary: `CPU per return and ping time, on a Brine tree and on a Salt ${STOCK} tree`,
  flags: {
    minions: wholeNumber(1000, "Simulated minions"),
    repeats: wholeNumber(3, "Samples of each measure"),
    sides: oneOf(["both", "brine", "stock"], "What to measure"),
    transport: transportFlag,
  },
  async run(options) {
    if (options.sides === "stock") return reportOfOne(`Salt ${STOCK}`, await measure(STOCK, options));
    const brine = await measure("brine", options);
    const report =
      options.sides === "brine" ? reportOfOne("Brine", brine) : reportOfBoth(await measure(STOCK, options), brine);
    return { ...report, checks: { "Brine announced no return twice": brine.duplicates === 0 } };
  },
};
