/** One tree under steady jobs, whose relay and top are restarted in turn, in one of two ways. */
import { Fields } from "../src/wire/fields.ts";
import { storedReturns } from "../test/support/control.ts";
import { logged } from "../test/support/logged.ts";
import type { MasterHost } from "../test/support/master-host.ts";
import { MinionHost } from "../test/support/minion-host.ts";
import type { Transport } from "../test/support/releases.ts";
import { until } from "../test/support/until.ts";
import { BusWatch } from "./bus.ts";
import { Caller } from "./caller.ts";
import { type Spread, spreadOf, sumOf } from "./figures.ts";
import { startRelay, startSwarm, startTop } from "./hosts.ts";
import { progress } from "./scenario.ts";
import { type Published, SteadyJobs } from "./steady-jobs.ts";

/** A stock minion has given a return up by then. */
const STRAGGLERS_MS = 45_000;

export type Way = "in-place" | "stop-and-start";

export interface TrialOptions {
  minions: number;
  stock: number;
  repeats: number;
  transport: Transport;
}

export interface Trial {
  pauseMs: Record<"relay" | "top", Spread>;
  /** From the command until a ping has been answered by every minion. */
  recoverySeconds: Record<"relay" | "top", Spread>;
  kept: Record<"relay" | "top", Spread>;
  closed: number;
  signIns: Record<"swarm" | "stock", number>;
  resends: number;
  jobs: { published: number; refused: number; deliveredTwice: number; deliveryUnknown: number };
  /** Returns that the published jobs should have brought, and that are not in the top's store. */
  missing: Record<"swarm" | "stock", number>;
  returnsDue: number;
}

async function restart(host: MasterHost, way: Way): Promise<{ pause_ms: number; kept: number; closed: number }> {
  if (way === "in-place") return host.restartInPlace();
  const startMs = performance.now();
  await host.stop();
  await host.launch();
  return { pause_ms: performance.now() - startMs, kept: 0, closed: 0 };
}

async function missingFrom(top: MasterHost, jobs: Published[]): Promise<string[]> {
  const missing: string[] = [];
  for (const { jid, ids } of jobs) {
    const stored = (await storedReturns(top, jid)) ?? {};
    missing.push(...ids.filter((id) => stored[id]?.return !== true));
  }
  return missing;
}

export async function runTrial(way: Way, { minions, stock, repeats, transport }: TrialOptions): Promise<Trial> {
  await using stack = new AsyncDisposableStack();
  const top = stack.adopt(await startTop("brine", transport), (host) => host.stop());
  const relay = stack.adopt(await startRelay(top), (host) => host.stop());
  const swarm = stack.use(await startSwarm(relay, { minions }));
  progress(`starting ${stock} stock minions`);
  const newMinion = (_: unknown, index: number): MinionHost =>
    stack.adopt(new MinionHost({ id: `stock-${index}`, software: "3008.4", master: relay }), (host) => host.stop());
  const stockIds = (await Promise.all(Array.from({ length: stock }, newMinion).map((host) => host.start()))).map(
    ({ id }) => id,
  );
  const ids = [...swarm.ids, ...stockIds];
  const caller = stack.use(await Caller.connect(top));
  await caller.warmUp("*", ids.length);
  progress(`${way}: all ${ids.length} minions answer`);

  const relayBus = stack.adopt(await new BusWatch(relay.eventSocket).connect(), (bus) => bus.close());
  let stockSignIns = 0;
  relayBus.onOtherEvent = ({ tag, data }) => {
    if (tag === "salt/auth" && stockIds.includes(new Fields(data, "an event").text("id") ?? "")) stockSignIns++;
  };
  const before = { ...swarm.ledger.counts };
  const jobs = stack.use(new SteadyJobs(caller, swarm.ids, stockIds));
  const restarts: { host: MasterHost; pause_ms: number; kept: number; closed: number; seconds: number }[] = [];
  let deliveryUnknown = 0;
  for (let round = 1; round <= repeats; round++) {
    for (const host of [relay, top]) {
      const returns = caller.bus.returns;
      await until("jobs to flow", () => caller.bus.returns >= returns + 3 * ids.length);
      const startMs = performance.now();
      // A new process has a new log.
      const logLength = way === "in-place" ? logged(host).length : 0;
      const outcome = await restart(host, way);
      await caller.warmUp("*", ids.length);
      restarts.push({ host, ...outcome, seconds: (performance.now() - startMs) / 1000 });
      deliveryUnknown += logged(host)
        .slice(logLength)
        .filter(({ msg }) => msg.startsWith("delivery unknown")).length;
      progress(`${way}, round ${round}: the ${host.id} paused for ${Math.round(outcome.pause_ms)} ms`);
    }
  }

  const { published, refused } = await jobs.stop();
  progress(`waiting for the last returns of ${published.length} jobs`);
  await Promise.all(published.map((job) => caller.bus.answered(job.jid, job.ids.length, STRAGGLERS_MS)));
  const missing = await missingFrom(top, published);
  const stockMissing = missing.filter((id) => stockIds.includes(id)).length;
  const byHost = (figure: "pause_ms" | "kept" | "seconds") => {
    const of = (host: MasterHost) =>
      spreadOf(restarts.filter((each) => each.host === host).map((each) => each[figure]));
    return { relay: of(relay), top: of(top) };
  };
  const { counts, repeatedDeliveries: deliveredTwice } = swarm.ledger;
  return {
    pauseMs: byHost("pause_ms"),
    recoverySeconds: byHost("seconds"),
    kept: byHost("kept"),
    closed: sumOf(restarts, ({ closed }) => closed),
    signIns: { swarm: counts.signIns - before.signIns, stock: stockSignIns },
    resends: counts.resends - before.resends,
    jobs: { published: published.length, refused, deliveredTwice, deliveryUnknown },
    missing: { swarm: missing.length - stockMissing, stock: stockMissing },
    returnsDue: sumOf(published, (job) => job.ids.length),
  };
}
