import type { MasterHost } from "../../test/support/master-host.ts";
import type { Transport } from "../../test/support/releases.ts";
import { until } from "../../test/support/until.ts";
import { auditChecks, auditFigures, killAndAudit } from "../audit.ts";
import { Caller } from "../caller.ts";
import { listReport, MIB, spreadOf } from "../figures.ts";
import { transportFlag, wholeNumber } from "../flags.ts";
import { startRelay, startSwarm, startTop } from "../hosts.ts";
import { CuttableLink } from "../proxy.ts";
import { progress, type Scenario, withProgress } from "../scenario.ts";
import { returnsOwed, statusOf } from "../status.ts";
import type { Swarm } from "../swarm/swarm.ts";
import { memoryMiB } from "../usage.ts";

const RETURN_BYTES = 100;
/** Jobs published before waiting for them to arrive, so that no minion falls behind. */
const JOBS_AT_ONCE = 50;
const PING_GAP_MS = 200;
const PHASE_MS_MAX = 1_800_000;
/** Room for the garbage collector's swings. At full size, keeping 50 bytes for each return would exceed it. */
const GROWTH_MIB_MAX = 32;
const PROMPT_MS_MAX = 2_000;
const PATIENT = { replySeconds: [120, 120] } as const;

interface Options {
  returns: number;
  minions: number;
  transport: Transport;
}

/** The top starts the jobs while it still can. The minions keep their returns back until they are released. */
async function startHeldJobs(caller: Caller, { ledger, ids }: Swarm, jobs: number): Promise<void> {
  for (let count = 1; count <= jobs; count++) {
    const jid = await caller.publish("swarm-*", "swarm.hold", [RETURN_BYTES]);
    if (count % JOBS_AT_ONCE > 0 && count < jobs) continue;
    await until(`job ${jid} to reach every minion`, () => ledger.deliveries(jid).size === ids.length);
  }
}

/** Gives the relay's highest RSS during each tenth of the returns. */
async function fillOutbox(relay: MasterHost, swarm: Swarm, returns: number): Promise<number[]> {
  const before = swarm.ledger.counts.returnsAcknowledged;
  const taken = () => swarm.ledger.counts.returnsAcknowledged - before;
  const peaks: number[] = [];
  swarm.release();
  for (let tenth = 1; tenth <= 10; tenth++) {
    let peak = 0;
    const isDone = (): boolean => {
      peak = Math.max(peak, memoryMiB(relay).now);
      return 10 * taken() >= tenth * returns;
    };
    await until(`the relay to take ${tenth} tenths of the returns`, isDone, PHASE_MS_MAX / 10);
    peaks.push(peak);
    progress(`${taken()} returns taken; RSS ${peak.toFixed(0)} MiB`);
  }
  return peaks;
}

/** Pings go out at a steady pace whether or not the last was answered, so a stall counts for as long as it lasts. */
async function pingDuring(drain: Promise<unknown>, caller: Caller, ids: readonly string[]): Promise<number[]> {
  const pings: Promise<number>[] = [];
  do {
    const ping = caller.ping([ids[pings.length % ids.length] ?? ""], 1, PHASE_MS_MAX);
    pings.push(ping.catch(() => Number.POSITIVE_INFINITY));
    await Bun.sleep(PING_GAP_MS);
  } while (Bun.peek.status(drain) === "pending");
  return Promise.all(pings);
}

async function timed<Value>(work: Promise<Value>): Promise<{ value: Value; seconds: number }> {
  const startMs = performance.now();
  return { value: await work, seconds: (performance.now() - startMs) / 1000 };
}

export const outage: Scenario<Options> = {
  summary: "Fills the outbox of a relay that is cut off from its top, then drains it while new jobs run",
  flags: {
    returns: wholeNumber(1_000_000, "Returns, rounded up to a whole number for each minion"),
    minions: wholeNumber(1000, "Simulated minions"),
    transport: transportFlag,
  },
  async run({ minions, transport, ...options }) {
    await using stack = new AsyncDisposableStack();
    const top = stack.adopt(await startTop("brine", transport), (host) => host.stop());
    const link = stack.use(new CuttableLink(top));
    const relay = stack.adopt(await startRelay(top, { link }), (host) => host.stop());
    const swarm = stack.use(await startSwarm(relay, { minions, ...PATIENT }));
    const caller = stack.use(await Caller.connect(top));
    await caller.warmUp("swarm-*", minions);
    const jobs = Math.ceil(options.returns / minions);
    const returns = jobs * minions;
    progress(`starting ${jobs} jobs`);
    await startHeldJobs(caller, swarm, jobs);

    link.cut();
    const before = { rss: memoryMiB(relay).now, announced: caller.bus.returns };
    const announced = () => caller.bus.returns - before.announced;
    const fill = await timed(fillOutbox(relay, swarm, returns));
    const storeBytes = (await statusOf(relay)).store.bytes;
    const owed = await returnsOwed(relay);

    link.heal();
    const rejoin = await timed(until("the uplink", async () => (await statusOf(relay)).uplinks[0]?.state === "brine"));
    const drain = timed(until("the outbox to empty", async () => (await returnsOwed(relay)) === 0, PHASE_MS_MAX));
    const pingMs = spreadOf(
      await withProgress(() => `${announced()} returns delivered`, pingDuring(drain, caller, swarm.ids)),
    );
    const drainSeconds = (await drain).seconds;
    await until("the last replies", () => swarm.unanswered === 0);
    const topPeak = memoryMiB(top).peak;
    const audit = await killAndAudit(top, [swarm.ledger]);

    const tenths = fill.value;
    const growth = Math.max(...tenths.slice(-3)) - Math.max(...tenths.slice(0, 3));
    return listReport(
      {
        "Returns in the outbox at the end of the outage": owed,
        "Seconds to take them": fill.seconds,
        "Relay's store, MiB": storeBytes / MIB,
        "Relay's RSS before the outage, MiB": before.rss,
        "Relay's highest RSS in each tenth, MiB": tenths,
        "Seconds to reconnect": rejoin.seconds,
        "Seconds to deliver": drainSeconds,
        "New jobs meanwhile": pingMs.samples.length,
        "Milliseconds for a new job": pingMs,
        "Relay's peak RSS over the run, MiB": memoryMiB(relay).peak,
        "Top's peak RSS over the run, MiB": topPeak,
        ...auditFigures(audit),
      },
      {
        checks: {
          "The relay held every return during the outage": owed >= returns,
          ...auditChecks(audit),
          "No return was announced twice on the top's bus": caller.bus.duplicates === 0,
          "Every new job was answered": Number.isFinite(pingMs.max),
        },
        goals: {
          [`RSS in the last three tenths is within ${GROWTH_MIB_MAX} MiB of the first three`]: growth <= GROWTH_MIB_MAX,
          [`Every new job was answered within ${PROMPT_MS_MAX / 1000} s`]: pingMs.max <= PROMPT_MS_MAX,
        },
      },
    );
  },
};
