/** One run from one seed: start a fleet, work and break it for a while, heal it, and judge what was seen. */
import { sleep } from "../../src/io/timing.ts";
import { witness } from "./actors/event-sockets.ts";
import { exec, statusOf } from "./actors/operator.ts";
import { planCommands, watchShell } from "./actors/shell.ts";
import { runStockMinion } from "./actors/stock-minion.ts";
import { StockTops } from "./actors/stock-top.ts";
import type { Daemon } from "./daemon.ts";
import { type Breach, Evidence } from "./evidence.ts";
import { Fleet } from "./fleet.ts";
import { judgeDisk, judgeQueues, leaksOf } from "./judge/bounds.ts";
import { Disks } from "./judge/disks.ts";
import { judgeEvents } from "./judge/events.ts";
import { judgeExecutions, judgeKeptJobs } from "./judge/jobs.ts";
import { HEALING_MS, linksDown } from "./judge/links.ts";
import { judgeLogs } from "./judge/logs.ts";
import { judgeOutcomes } from "./judge/outcomes.ts";
import { judgeLookup, judgeReturns, undelivered } from "./judge/returns.ts";
import { drawPlan, type Plan } from "./plan.ts";
import { minionSettings } from "./settings.ts";
import { scheduleFaults } from "./storm.ts";
import { isMaster, minionsUnder, roleOf } from "./topology.ts";
import { scheduleWork } from "./workload.ts";
import type { Journal } from "./world/journal.ts";
import { World } from "./world/world.ts";

const INSPECT_MS = 10_000;
const POLL_MS = 1000;
const CALLER_MS_MAX = 60_000;
/** The longest command takes a minute. */
const DRAIN_MS_MAX = 70_000;
/** A stock master's reply is waited for this long. */
const STOCK_REPLY_MS_MAX = 120_000;
/** A full store has room only once its jobs have expired and can be pruned. */
const MAKING_ROOM_MS_MAX = 600_000;

export interface Outcome {
  seed: number;
  breaches: Breach[];
  counts: Map<string, number>;
  journal: Journal;
  steps: number;
}

/** `focus` overrides what the seed would choose. */
export async function simulate(seed: number, focus: Partial<Plan> = {}): Promise<Outcome> {
  using world = new World(seed);
  using stockTops = new StockTops();
  const evidence = new Evidence(world);
  const plan = { ...drawPlan(world.prng.fork()), ...focus };
  const crashed = (error: unknown) => evidence.breach("sound", `uncaught: ${(error as Error)?.stack ?? error}`);
  process.on("unhandledRejection", crashed).on("uncaughtException", crashed);
  await new Simulation(world, evidence, plan, stockTops).run().catch(crashed);
  process.off("unhandledRejection", crashed).off("uncaughtException", crashed);
  const { breaches, counts } = evidence;
  return { seed, breaches, counts, journal: world.journal, steps: world.scheduler.steps };
}

class Simulation {
  private readonly fleet: Fleet;
  private readonly disks: Disks;

  constructor(
    private readonly world: World,
    private readonly evidence: Evidence,
    private readonly plan: Plan,
    stockTops: StockTops,
  ) {
    world.journal.add("plan", "info", JSON.stringify(plan));
    evidence.count(`topology: ${plan.shape}`);
    if (plan.stockTop) evidence.count("topology: with a top that passes for stock");
    Object.assign(world.conditions, plan.conditions);
    planCommands(world, evidence);
    this.disks = new Disks(evidence);
    this.fleet = new Fleet(world, evidence, plan, {
      starting: ({ name }, lifetime, io) => {
        if (name === plan.stockTop) stockTops.clocks.add(io.clock);
        return watchShell(world, evidence, io, name, lifetime);
      },
      ending: (daemon) => this.inspectDisk(daemon),
      booted: (daemon) => {
        if (!isMaster(daemon.name)) return;
        void witness(this.fleet, daemon);
        void this.watchQueues(daemon);
      },
    });
  }

  async run(): Promise<void> {
    const { world, evidence, fleet, disks, plan } = this;
    await this.start();

    const mishaps = scheduleFaults(fleet, world.prng.fork(), scheduleWork(fleet, world.prng.fork()));
    await world.run(plan.spanMs);
    world.journal.add("judge", "info", "every fault has ended");

    await world.run(HEALING_MS);
    const healedByMs = world.nowMs;
    for (const down of await world.finish(linksDown(fleet))) evidence.breach("healing", `30 s after healing, ${down}`);
    await this.drain();
    await this.askEveryone();
    await this.drain();

    judgeReturns(fleet, disks);
    judgeExecutions(fleet, mishaps);
    judgeKeptJobs(fleet, mishaps, healedByMs);
    judgeOutcomes(fleet, mishaps);
    judgeEvents(fleet, disks, mishaps);
    // One at a time: many large answers at once would fill a small `connections` queue, and look like lost returns.
    for (const job of evidence.jobs.values()) await world.finish(judgeLookup(fleet, disks, job));
    await this.comeToRest();
    await this.stop();
    judgeLogs(fleet);
  }

  private async start(): Promise<void> {
    const { world, evidence, fleet } = this;
    for (const [name, config] of fleet.configs) {
      if (roleOf(name) !== "stock") fleet.daemon(name).start();
      else void runStockMinion(world, evidence, minionSettings(name, fleet.topology[name] ?? [], config));
    }
    const inspect = (): void => {
      this.inspectDisks();
      world.after(INSPECT_MS, inspect);
    };
    world.after(INSPECT_MS, inspect);
    if (this.plan.coldStart) return;
    const linked = async () => (await world.finish(linksDown(fleet))).length === 0;
    if (!(await this.poll(HEALING_MS, linked))) evidence.breach("healing", "the links never came up");
  }

  private get makingRoomMs(): number {
    return this.fleet.hasSmallStore ? MAKING_ROOM_MS_MAX : 0;
  }

  private async drain(): Promise<void> {
    const { evidence, fleet } = this;
    const owing = () => fleet.all.filter(({ name }) => this.disks.of(name).outboxBytes.length > 0);
    await this.poll(DRAIN_MS_MAX + this.makingRoomMs + (this.plan.stockTop ? STOCK_REPLY_MS_MAX : 0), () => {
      this.inspectDisks();
      const busy = evidence.executions.values().some(({ ended, lifetime }) => !ended && !lifetime?.ended);
      return !busy && owing().length === 0 && undelivered(fleet, this.disks).length === 0;
    });
    for (const { name } of owing()) evidence.breach("healing", `the outbox of ${name} does not drain`);
  }

  /** Only a full store may refuse the job, and only for a while. */
  private async askEveryone(): Promise<void> {
    const { world, evidence, fleet } = this;
    const order = { target: "*", runMs: 1, inputBytes: 0, outputBytes: 0, withinSeconds: 5, kept: false, waits: true };
    for (const top of fleet.masters.filter(({ name }) => roleOf(name) === "top")) {
      const untilMs = world.nowMs + this.makingRoomMs;
      for (;;) {
        const askedAtMs = world.nowMs;
        const answered = await world.finish(exec(fleet, top, order));
        const silent = minionsUnder(fleet.topology, top.name).filter((minion) => !answered.includes(minion));
        const tookMs = world.nowMs - askedAtMs;
        if (
          silent.length === 0 &&
          tookMs >= order.withinSeconds * 1000 &&
          !this.plan.stockTop &&
          !fleet.hasSmallStore
        ) {
          evidence.breach("known", `with every minion up, ${top.name} waited ${Math.round(tookMs)} ms`);
        }
        if (silent.length === 0) break;
        if (world.nowMs >= untilMs)
          return evidence.breach("healing", `[${silent}] did not answer ${top.name} at the end`);
        await world.run(INSPECT_MS);
      }
    }
  }

  /** A caller may still be waiting for a minion that will never answer. */
  private async comeToRest(): Promise<void> {
    const { world, evidence, fleet } = this;
    let leaks: string[] = [];
    await this.poll(CALLER_MS_MAX, async () => {
      leaks = [];
      for (const master of fleet.masters) {
        const status = await world.finish(statusOf(master));
        if (!status) continue;
        judgeQueues(evidence, master, status);
        leaks.push(...leaksOf(master, status));
      }
      return leaks.length === 0;
    });
    for (const leak of leaks) evidence.breach("bounded", leak);
  }

  private async stop(): Promise<void> {
    for (const daemon of this.fleet.all) daemon.stop();
    await this.poll(INSPECT_MS, () => this.fleet.all.every(({ running }) => !running));
  }

  private async poll(msMax: number, done: () => boolean | Promise<boolean>): Promise<boolean> {
    for (const untilMs = this.world.nowMs + msMax; this.world.nowMs < untilMs; ) {
      await this.world.run(POLL_MS);
      if (await done()) return true;
    }
    return false;
  }

  private async watchQueues(master: Daemon): Promise<never> {
    for (const { clock } = master.tools.io; ; ) {
      await sleep(clock, INSPECT_MS);
      const status = await statusOf(master);
      if (status) judgeQueues(this.evidence, master, status);
    }
  }

  /** The disk of one that is not running was read as it ended. */
  private inspectDisks(): void {
    for (const daemon of this.fleet.all) if (daemon.running) this.inspectDisk(daemon);
  }

  private inspectDisk(daemon: Daemon): void {
    judgeDisk(this.evidence, daemon, this.disks.read(daemon));
  }
}
