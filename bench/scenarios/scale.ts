import type { Transport } from "../../test/support/releases.ts";
import { Caller } from "../caller.ts";
import { format, formatSpread } from "../figures.ts";
import { listOf, transportFlag, wholeNumber } from "../flags.ts";
import { GrowingTree } from "../scale/growing-tree.ts";
import { checkRoom, guarded, Obstacle } from "../scale/obstacles.ts";
import { measureStep, type Pace, type Step, warmTop } from "../scale/step.ts";
import type { Report, Scenario } from "../scenario.ts";
import { errorsLogged } from "../status.ts";

const GROWTH_MAX = 1.5;
const AT_ONCE_MS = 50;

interface Options extends Pace {
  steps: number[];
  perRelay: number;
  stepSeconds: number;
  transport: Transport;
}

type Measured = Step & { signIn: { minions: number; seconds: number } };
type Stop = { minions: number; by: Obstacle["kind"]; detail: string };

const both = (first: number, second: number): string => `${format(first)}, ${format(second)}`;

const ROWS: Record<string, (step: Measured) => string> = {
  Relays: ({ relays }) => format(relays),
  "Seconds for the new minions to sign in": ({ signIn }) => `${format(signIn.seconds)} for ${format(signIn.minions)}`,
  "Seconds for a ping to all, on the top's bus": (step) => formatSpread(step.pingSeconds),
  "The same through brine exec": (step) => formatSpread(step.execSeconds),
  "CPU per return on the relays, µs": (step) => formatSpread(step.relayCpuUs),
  "CPU per return at the top, µs": (step) => formatSpread(step.topCpuUs),
  "The same with idle CPU left in: relays, top": (step) =>
    both(step.relayCpuUsWithIdle.median, step.topCpuUsWithIdle.median),
  "Idle CPU, ms a second: a relay, top": ({ idleCpuMsPerSecond: idle }) => both(idle.relay, idle.top),
  "Peak RSS of the top, MiB": ({ memoryMiB }) => format(memoryMiB.topPeak),
  "Peak RSS of a relay, MiB": ({ memoryMiB }) => formatSpread(memoryMiB.relayPeak),
  "PSS of all hosts, and of the swarm, MiB": ({ memoryMiB }) => both(memoryMiB.hosts, memoryMiB.swarms),
  "Loop lag at the top, ms: p99, most": ({ lagMs }) => both(lagMs.top.p99, lagMs.top.max),
  "Loop lag at the worst relay, ms: p99, most": ({ lagMs }) => both(lagMs.relay.p99, lagMs.relay.max),
  "Ping to one minion, ms": ({ lonePingMs }) => formatSpread(lonePingMs.alone),
  "The same during a ping to all": ({ lonePingMs }) => formatSpread(lonePingMs.duringJob),
  "The same, with half the cores left to its path": ({ lonePingMs }) => formatSpread(lonePingMs.duringJobWithRoom),
};

function goalsOf(steps: Measured[]): Report["goals"] {
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first || !last) return {};
  const prompt = `With room for its path, a ping to one minion during a ping to all takes under ${AT_ONCE_MS} ms (median)`;
  const goals = { [prompt]: last.lonePingMs.duringJobWithRoom.median < AT_ONCE_MS };
  if (first === last) return goals;
  const level = (of: "relayCpuUs" | "topCpuUs"): boolean => last[of].median < GROWTH_MAX * first[of].median;
  const growth = `grows by less than half from ${format(first.minions)} to ${format(last.minions)} minions`;
  return {
    [`CPU per return on the relays ${growth}`]: level("relayCpuUs"),
    [`CPU per return at the top ${growth}`]: level("topCpuUs"),
    ...goals,
  };
}

function reportOf(steps: Measured[], stopped: Stop | undefined, checks: Report["checks"]): Report {
  const rows = Object.entries(ROWS).map(([name, cell]) => [name, ...steps.map(cell)]);
  const outcome = stopped
    ? `${format(stopped.minions)} minions: stopped by ${stopped.by}: ${stopped.detail}`
    : "Every ping to all got every return, on the bus and through brine exec";
  return {
    table: [["Minions", ...steps.map(({ minions }) => format(minions))], ...(steps.length > 0 ? rows : [])],
    figures: { steps, stopped: stopped ?? null },
    checks: { [outcome]: !stopped, ...checks },
    goals: goalsOf(steps),
  };
}

function stopAt(minions: number, error: unknown): Stop {
  if (!(error instanceof Obstacle)) throw error;
  return { minions, by: error.kind, detail: error.message };
}

export const scale: Scenario<Options> = {
  summary: "Grows one tree in steps, and pings all of its minions at each size",
  flags: {
    steps: listOf(wholeNumber(1, "Minions at each step, rounded up to whole relays"), [1000, 10_000, 50_000]),
    perRelay: wholeNumber(1000, "Minions of each relay"),
    warmUps: wholeNumber(20, "Pings to all before each step is measured"),
    repeats: wholeNumber(3, "Samples of each measure"),
    pings: wholeNumber(5, "Pings to all in each sample"),
    idleSeconds: wholeNumber(15, "How long idle CPU is measured"),
    stepSeconds: wholeNumber(1800, "The time after which a step is given up"),
    transport: transportFlag,
  },
  async run({ perRelay, stepSeconds, transport, ...options }) {
    const sizes = [...new Set(options.steps.map((minions) => Math.ceil(minions / perRelay)))].sort((a, b) => a - b);
    for (const relays of sizes) {
      try {
        checkRoom(relays, perRelay);
      } catch (error) {
        return reportOf([], stopAt(relays * perRelay, error), {});
      }
    }

    await using tree = await GrowingTree.start(transport);
    using caller = await Caller.connect(tree.top);
    const growAndMeasure = async (relays: number): Promise<Measured> => {
      if (tree.relays.length === 0) await warmTop(tree, caller, perRelay, options);
      const signIn = { minions: (relays - tree.relays.length) * perRelay, seconds: await tree.grow(relays, perRelay) };
      return { ...(await measureStep(tree, caller, options)), signIn };
    };
    const steps: Measured[] = [];
    let stopped: Stop | undefined;
    for (const relays of sizes) {
      try {
        steps.push(await guarded(tree, stepSeconds, growAndMeasure(relays)));
      } catch (error) {
        stopped = stopAt(relays * perRelay, error);
        break;
      }
    }
    const lonePings = steps.flatMap(({ lonePingMs }) => Object.values(lonePingMs));
    return reportOf(steps, stopped, {
      "Every ping to one minion was answered": lonePings.every(({ max }) => Number.isFinite(max)),
      "No return was announced twice on the top's bus": caller.bus.duplicates === 0,
      "No host logged an error": tree.hosts.every((host) => !host.daemons[0] || !errorsLogged(host)[0]),
    });
  },
};
