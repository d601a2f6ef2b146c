/** What is measured at each size of the tree. */
import { readFileSync } from "node:fs";
import { printedJson, succeeded } from "../../test/support/command.ts";
import type { Caller } from "../caller.ts";
import { format, spreadOf, sumOf } from "../figures.ts";
import { watchLag } from "../lag.ts";
import { progress } from "../scenario.ts";
import { cpuMs, memoryMiB } from "../usage.ts";
import { withRoomFrom } from "./cores.ts";
import { FLEET, type GrowingTree, LONE } from "./growing-tree.ts";

/** A relay looks for late minions 5 s after a job, and that work belongs to the job. */
const FOLLOW_UP_SECONDS = 6;
const TOP_WARM_UP_FACTOR = 10;
/** On ZeroMQ each goes to all of its relay's subscribers, so more would be a load of their own. */
const LONE_GAP_MS = 200;
const LONE_PINGS_MIN = 10;
/** The step's own limit ends a wait. */
const PATIENCE_MS = 3_600_000;

export interface Pace {
  warmUps: number;
  repeats: number;
  pings: number;
  idleSeconds: number;
}

export type Step = Awaited<ReturnType<typeof measureStep>>;

async function times<Value>(count: number, work: (number: number) => Promise<Value>): Promise<Value[]> {
  const values: Value[] = [];
  while (values.length < count) values.push(await work(values.length + 1));
  return values;
}

async function withCpu<Value>({ top, relays }: GrowingTree, work: () => Promise<Value>) {
  const before = { top: cpuMs(top), relays: cpuMs(...relays), ms: performance.now() };
  const value = await work();
  const seconds = (performance.now() - before.ms) / 1000;
  return { value, seconds, top: cpuMs(top) - before.top, relays: cpuMs(...relays) - before.relays };
}

/** At a steady pace whether or not the last was answered, so that a stall counts for as long as it lasts. */
async function pingLoneDuring(caller: Caller, job: Promise<unknown>): Promise<number[]> {
  const pings: Promise<number>[] = [];
  do {
    pings.push(caller.ping(LONE, 1).catch(() => Number.POSITIVE_INFINITY));
    await Promise.race([job, Bun.sleep(LONE_GAP_MS)]);
  } while (Bun.peek.status(job) === "pending");
  await job;
  return Promise.all(pings);
}

async function loneTimes(caller: Caller, jobs: number, job: () => Promise<unknown>) {
  const samples: number[] = [];
  for (let done = 0; done < jobs || samples.length < LONE_PINGS_MIN; done++) {
    samples.push(...(await pingLoneDuring(caller, job())));
  }
  return spreadOf(samples);
}

/** The real command, from its start to its exit. */
async function execSeconds({ top, fleet }: GrowingTree): Promise<number> {
  const startMs = performance.now();
  const outcome = await top.exec(["--out=json", FLEET, "test.ping"], { timeoutMs: PATIENCE_MS });
  const seconds = (performance.now() - startMs) / 1000;
  const printed = printedJson(outcome);
  const missing = fleet.ids.filter((id) => printed[id] !== true);
  if (missing.length > 0) throw new Error(`brine exec lacks ${missing.length} returns, such as that of ${missing[0]}`);
  succeeded(outcome);
  return seconds;
}

/** Each page that processes share is divided among them, so that the program counts once. */
const sharedOutMiB = (pid: number): number =>
  Number(/^Pss:\s*(\d+) kB/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "latin1"))?.[1]) / 1024;

/** Bun compiles code only once it has run often. The top of a small tree would be the colder, and hide any growth. */
export function warmTop(tree: GrowingTree, caller: Caller, minions: number, { warmUps }: Pace): Promise<void> {
  progress("warming the top");
  const pings = TOP_WARM_UP_FACTOR * warmUps;
  return tree.withPassingRelay(minions, (target) => times(pings, () => caller.ping(target, minions, PATIENCE_MS)));
}

export async function measureStep(tree: GrowingTree, caller: Caller, { warmUps, repeats, pings, idleSeconds }: Pace) {
  const { top, relays, hosts } = tree;
  const minions = tree.fleet.ids.length;
  const say = (message: string): void => progress(`${format(minions)} minions: ${message}`);
  const pingAll = async (): Promise<number> => (await caller.ping(FLEET, minions, PATIENCE_MS)) / 1000;
  const followUp = () => Bun.sleep(1000 * Math.min(FOLLOW_UP_SECONDS, idleSeconds));

  await times(warmUps, async (number) => say(`warm-up ${number} of ${warmUps} took ${format(await pingAll())} s`));
  await followUp();
  say("measuring the idle tree");
  const idle = await withCpu(tree, () => Bun.sleep(1000 * idleSeconds));

  const samples = await times(repeats, async (number) => {
    const lagWatches = await Promise.all(hosts.map(watchLag));
    const sample = await withCpu(tree, async () => {
      const seconds = await times(pings, pingAll);
      const lags = await Promise.all(lagWatches.map((read) => read()));
      await followUp();
      return { seconds, lags };
    });
    const [onRelays, atTop] = [sample.relays, sample.top].map((ms) => format((1000 * ms) / (pings * minions)));
    const took = format(spreadOf(sample.value.seconds).median);
    say(`sample ${number} of ${repeats}: ${took} s; a return costs ${onRelays} µs on relays and ${atTop} at the top`);
    return sample;
  });
  const perReturn = (of: "top" | "relays", idleShare: number) => {
    const usedMs = samples.map((sample) => sample[of] - (idleShare * idle[of] * sample.seconds) / idle.seconds);
    return spreadOf(usedMs.map((ms) => (1000 * ms) / (pings * minions)));
  };
  const worstLag = (from: number, to?: number) => {
    const lags = samples.flatMap(({ value }) => value.lags.slice(from, to));
    return { p99: Math.max(...lags.map(({ p99Ms }) => p99Ms)), max: Math.max(...lags.map(({ maxMs }) => maxMs)) };
  };

  say("brine exec");
  const exec = await times(repeats, () => execSeconds(tree));
  say("pings to one minion");
  const duringJob = await loneTimes(caller, repeats, pingAll);
  const duringJobWithRoom = await withRoomFrom(tree.bystanders, () => loneTimes(caller, repeats, pingAll));
  await followUp();
  const alone = await loneTimes(caller, 1, () => Bun.sleep(LONE_GAP_MS * LONE_PINGS_MIN));

  return {
    minions,
    relays: relays.length,
    pingSeconds: spreadOf(samples.flatMap(({ value }) => value.seconds)),
    execSeconds: spreadOf(exec),
    relayCpuUs: perReturn("relays", 1),
    topCpuUs: perReturn("top", 1),
    relayCpuUsWithIdle: perReturn("relays", 0),
    topCpuUsWithIdle: perReturn("top", 0),
    idleCpuMsPerSecond: { top: idle.top / idle.seconds, relay: idle.relays / idle.seconds / relays.length },
    lagMs: { top: worstLag(0, 1), relay: worstLag(1) },
    lonePingMs: { alone, duringJob, duringJobWithRoom },
    memoryMiB: {
      topPeak: memoryMiB(top).peak,
      relayPeak: spreadOf(relays.map((relay) => memoryMiB(relay).peak)),
      hosts: sumOf(hosts, ({ pid }) => sharedOutMiB(pid)),
      swarms: sumOf(tree.swarmPids, sharedOutMiB),
    },
  };
}
