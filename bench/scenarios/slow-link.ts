import { until } from "../../test/support/until.ts";
import { Caller } from "../caller.ts";
import { formatSpread, type Spread, spreadOf } from "../figures.ts";
import { oneOf, wholeNumber } from "../flags.ts";
import { startRelay, startSwarm, startTop } from "../hosts.ts";
import { progress, type Scenario, withProgress } from "../scenario.ts";
import { type Path, SlowLink } from "../slow-proxy.ts";
import { statusOf } from "../status.ts";
import { STATE_RESULT_BYTES } from "../swarm/highstate.ts";

const PING_GAP_MS = 200;
/** The jobs under way at any time keep the link busy for this long. */
const BUSY_SECONDS = 1.5;
const WAIT_MS_MAX = 600_000;
/** Also once the pings' own bytes, and the first and last round trips, are counted. */
const FILLED_MIN = 0.85;
/** Over a ping on the idle link. */
const PING_EXTRA_MS_MAX = 300;

/** Each has a swarm of its own, named by its key. */
const LOADS = {
  states: { title: "46 KB state returns", fun: "state.apply", bytes: STATE_RESULT_BYTES },
  short: { title: "2 KB state returns", fun: "state.apply", bytes: 2000 },
  noise: { title: "46 KB of random bytes", fun: "swarm.noise", bytes: STATE_RESULT_BYTES },
};
type Load = keyof typeof LOADS;

interface Options extends Path {
  seconds: number;
  minions: number;
  repeats: number;
  compression: "auto" | "always" | "never";
}

interface Batch {
  minions: number;
  jobs: number;
  atOnce: number;
}

interface Sample {
  wireBytes: number;
  /** Of the results alone, as the minions gave them. */
  resultBytes: number;
  ms: number;
  queueMs: number;
  pingMs: number[];
}

/** Starts `jobs`, `atOnce` at a time, so that the relay always has more and the hosts are not swamped. */
async function runJobs(caller: Caller, load: Load, { minions, jobs, atOnce }: Batch): Promise<string[]> {
  const { fun, bytes, title } = LOADS[load];
  const jids: string[] = [];
  let started = 0;
  const runInTurn = async (): Promise<void> => {
    while (started++ < jobs) {
      const jid = await caller.publish(`${load}-*`, fun, fun === "swarm.noise" ? [bytes] : []);
      jids.push(jid);
      if (!(await caller.bus.answered(jid, minions, WAIT_MS_MAX))) throw new Error(`Not all ${title} reached the top`);
    }
  };
  await Promise.all(Array.from({ length: atOnce }, runInTurn));
  return jids;
}

/** From the first publish to the last return on the top's bus. It throws unless every return arrives. */
async function transfer(caller: Caller, { up }: SlowLink, load: Load, batch: Batch): Promise<Sample> {
  const { minions } = batch;
  const before = { ms: performance.now(), bytes: up.bytes };
  up.queueMsMax = 0;
  const pings: Promise<number>[] = [];
  // At a steady pace whether or not the last was answered, so that a stall counts for as long as it lasts.
  const pinging = setInterval(() => pings.push(caller.ping(["lone-0"], 1, WAIT_MS_MAX)), PING_GAP_MS);
  const status = () => `${LOADS[load].title}: ${((up.bytes - before.bytes) / 1e6).toFixed(1)} MB carried`;
  const jids = await withProgress(status, runJobs(caller, load, batch)).finally(() => clearInterval(pinging));
  const seen = jids.map((jid) => caller.bus.job(jid));
  return {
    wireBytes: up.bytes - before.bytes,
    resultBytes: seen.reduce((sum, { resultBytesMin }) => sum + minions * resultBytesMin, 0),
    ms: Math.max(...seen.map(({ lastAtMs }) => lastAtMs)) - before.ms,
    queueMs: up.queueMsMax,
    pingMs: await Promise.all(pings),
  };
}

function figuresOf(samples: Sample[], bytesPerMs: number) {
  const over = (figure: (sample: Sample) => number): Spread => spreadOf(samples.map(figure));
  return {
    filledPercent: over(({ wireBytes, ms }) => (100 * wireBytes) / (bytesPerMs * ms)),
    gain: over(({ resultBytes, wireBytes }) => resultBytes / wireBytes),
    resultMegabits: over(({ resultBytes, ms }) => resultBytes / ms / 125),
    longestQueueMs: over(({ queueMs }) => queueMs),
    pingMs: spreadOf(samples.flatMap(({ pingMs }) => pingMs)),
  };
}

export const slowLink: Scenario<Options> = {
  summary: "Sends returns from a relay to its top through a link with delay and little bandwidth, and pings meanwhile",
  flags: {
    megabits: wholeNumber(5, "Bandwidth in Mbit/s, each way"),
    delayMs: wholeNumber(100, "Delay in milliseconds, each way"),
    seconds: wholeNumber(10, "About how long a sample keeps the link busy"),
    minions: wholeNumber(200, "Simulated minions for each kind of return"),
    repeats: wholeNumber(3, "Samples of each kind"),
    compression: oneOf(["auto", "always", "never"], "brine.link_compression"),
  },
  async run({ seconds, minions, repeats, compression, ...path }) {
    await using stack = new AsyncDisposableStack();
    const top = stack.adopt(await startTop("brine", "tcp"), (host) => host.stop());
    const link = stack.use(new SlowLink(top.retPort, path));
    const settings = { syndic_master_port: link.retPort, brine: { link_compression: compression } };
    const relay = stack.adopt(await startRelay(top, { settings }), (host) => host.stop());
    const caller = stack.use(await Caller.connect(top));
    const join = async (prefix: string, count: number, resultBytes = 0): Promise<void> => {
      stack.use(await startSwarm(relay, { prefix, minions: count, resultBytes, replySeconds: [120, 120] }));
      // The relay's events and its map share the link, and are not what is measured.
      await until("the outbox to empty", async () => !Object.values((await statusOf(relay)).outboxes)[0]?.bytes);
      await caller.warmUp(`${prefix}-*`, count);
    };
    await join("lone", 1);
    const idle: number[] = [];
    while (idle.length < 5) idle.push(await caller.ping(["lone-0"], 1));
    const idlePingMs = spreadOf(idle);

    const loads: Record<string, ReturnType<typeof figuresOf>> = {};
    for (const load of Object.keys(LOADS) as Load[]) {
      const { title, bytes } = LOADS[load];
      await join(load, minions, bytes);
      const trial = await transfer(caller, link, load, { minions, jobs: 1, atOnce: 1 });
      const jobs = Math.ceil((1000 * seconds * link.up.bytesPerMs) / trial.wireBytes);
      const atOnce = 1 + Math.ceil((BUSY_SECONDS * jobs) / seconds);
      const samples: Sample[] = [];
      while (samples.length < repeats) {
        progress(`${title}: sample ${samples.length + 1} of ${repeats}, ${jobs * minions} returns`);
        samples.push(await transfer(caller, link, load, { minions, jobs, atOnce }));
      }
      loads[title] = figuresOf(samples, link.up.bytesPerMs);
    }

    const all = Object.values(loads);
    const { warnings } = await statusOf(relay);
    return {
      table: [
        ["Load", "Link filled, %", "Times smaller", "Results, Mbit/s", "Longest queue, ms", "A ping, ms"],
        ["None", "", "", "", "", formatSpread(idlePingMs)],
        ...Object.entries(loads).map(([title, figures]) => [title, ...Object.values(figures).map(formatSpread)]),
      ],
      figures: { idlePingMs, loads },
      checks: {
        "No return was announced twice on the top's bus": caller.bus.duplicates === 0,
        "The link stayed up": !Object.keys(warnings).some((warning) => warning.includes("lost the link")),
        "No more went through the link than it can carry": all.every(({ filledPercent }) => filledPercent.max <= 100),
      },
      goals: {
        [`Every load filled ${100 * FILLED_MIN}% of the link`]: all.every(
          ({ filledPercent }) => filledPercent.median >= 100 * FILLED_MIN,
        ),
        [`The median ping took at most ${PING_EXTRA_MS_MAX} ms longer than on the idle link`]: all.every(
          ({ pingMs }) => pingMs.median <= idlePingMs.median + PING_EXTRA_MS_MAX,
        ),
      },
    };
  },
};
