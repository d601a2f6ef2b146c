import { network } from "../../src/io/network.ts";
import type { Transport } from "../../test/support/releases.ts";
import { Caller } from "../caller.ts";
import { listReport, MIB, spreadOf, sumOf } from "../figures.ts";
import { transportFlag, wholeNumber } from "../flags.ts";
import { HealthyReader } from "../healthy-reader.ts";
import { startSwarm, startTop } from "../hosts.ts";
import { type Scenario, withProgress } from "../scenario.ts";
import { statusOf } from "../status.ts";
import { memoryMiB, untilQuiet } from "../usage.ts";

const FLOOD = { bytes: 200, batch: 10, tag: "swarm/flood" };
/** Large enough that a full run's returns overflow their own lane of the bus too. */
const RETURN_BYTES = 4000;
const JOBS_AT_ONCE = 4;
/** Longer than any run. At the default the master would cut the readers off, and have nothing to bound. */
const STALL_SECONDS = 3600;
const JOB_MS_MAX = 60_000;
const PATIENT = { replySeconds: [120, 120] } as const;

interface Options {
  readers: number;
  events: number;
  minions: number;
  memoryMib: number;
  transport: Transport;
}

async function connectStalledReaders(stack: AsyncDisposableStack, path: string, count: number) {
  const taken = { bytes: 0 };
  const data = (chunk: Buffer): void => {
    taken.bytes += chunk.length;
  };
  for (let index = 0; index < count; index++) {
    const { pipe } = await network.connect({ path }, (pipe) => ({ pipe, data, drain() {}, closed() {} }));
    pipe.pause();
    stack.defer(() => pipe.close());
  }
  return taken;
}

/** Keeps a few jobs running on all minions, and runs one more after the flood. Gives the time that each took. */
async function runJobsDuring(flood: Promise<unknown>, caller: Caller, reader: HealthyReader, minions: number) {
  const jobMs: number[] = [];
  const runJob = async (): Promise<void> => {
    const startMs = performance.now();
    const jid = await caller.publish("swarm-*", "swarm.sign", [RETURN_BYTES]);
    await reader.follow({ jid, count: minions, timeoutMs: JOB_MS_MAX });
    jobMs.push(performance.now() - startMs);
  };
  const runInTurn = async (): Promise<void> => {
    while (Bun.peek.status(flood) === "pending") await runJob();
  };
  await Promise.all(Array.from({ length: JOBS_AT_ONCE }, runInTurn));
  await runJob();
  return jobMs;
}

export const readers: Scenario<Options> = {
  summary: "Floods a master's bus with events while jobs run and most of its readers never read",
  flags: {
    readers: wholeNumber(100, "Readers that never read"),
    events: wholeNumber(1_000_000, "Events"),
    minions: wholeNumber(200, "Simulated minions"),
    memoryMib: wholeNumber(512, "The master's brine.memory"),
    transport: transportFlag,
  },
  async run({ readers, events, minions, memoryMib, transport }) {
    await using stack = new AsyncDisposableStack();
    const brine = { memory: memoryMib * MIB, stall_seconds: STALL_SECONDS };
    const top = stack.adopt(await startTop("brine", transport, { brine }), (host) => host.stop());
    const swarm = stack.use(await startSwarm(top, { minions, ...PATIENT }));
    const caller = stack.use(await Caller.connect(top));
    await caller.warmUp("swarm-*", minions);
    caller.bus.close();
    await untilQuiet(top);
    const atRest = memoryMiB(top).now;

    const taken = await connectStalledReaders(stack, top.eventSocket, readers);
    const healthy = stack.use(await HealthyReader.connect({ path: top.eventSocket, tag: FLOOD.tag }));
    const startMs = performance.now();
    const flood = swarm.flood({ count: events, ...FLOOD });
    const jobMs = await withProgress(
      () => `${swarm.ledger.counts.eventsAcknowledged} events; RSS ${memoryMiB(top).now.toFixed(0)} MiB`,
      runJobsDuring(flood, caller, healthy, minions),
    );
    const seconds = (performance.now() - startMs) / 1000;
    const sent = await flood;

    const { peak } = memoryMiB(top);
    const status = await statusOf(top);
    const queues = Object.entries(status.queues).filter(([, queue]) => queue.peak > 0);
    const peaks = queues.map(([name, { peak, limit }]) => {
      return [`Peak of the queue "${name}", MiB (limit ${(limit / MIB).toFixed(1)})`, peak / MIB];
    });
    const { tally } = healthy;
    return listReport(
      {
        "Events sent": sent,
        "Seconds for the flood": seconds,
        "Stalled readers still connected": status.event_readers - 1,
        "Events that the healthy reader read": tally.events,
        "Events that it was told it had missed": tally.toldDropped,
        "Returns expected": jobMs.length * minions,
        "Returns that the healthy reader read": tally.returns,
        "Milliseconds for a job on all minions": spreadOf(jobMs),
        ...Object.fromEntries(peaks),
        "RSS at rest, MiB": atRest,
        "RSS at its peak, MiB": peak,
      },
      {
        checks: {
          "Every event was acknowledged": sent === events,
          "The stalled readers read nothing and stayed connected": taken.bytes === 0 && status.event_readers > readers,
          "The healthy reader read every return once": tally.returns === jobMs.length * minions && !tally.duplicates,
          "The healthy reader read each event or was told of its loss": tally.events + tally.toldDropped === events,
          "The queues' peaks add up to less than the budget": sumOf(queues, ([, { peak }]) => peak) <= brine.memory,
        },
        goals: { [`RSS grew by less than the budget of ${memoryMib} MiB`]: peak - atRest <= memoryMib },
      },
    );
  },
};
