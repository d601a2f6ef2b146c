import { Gate } from "../../src/flow/gate.ts";
import { repr } from "../../src/python/repr.ts";
import { decodeValue } from "../../src/python/value.ts";
import { MasterHost } from "../../test/support/master-host.ts";
import { LOOPBACK } from "../../test/support/ports.ts";
import type { Software, Transport } from "../../test/support/releases.ts";
import { writeFiles } from "../../test/support/scratch.ts";
import { listReport, spreadOf, sumOf } from "../figures.ts";
import { transportFlag, wholeNumber } from "../flags.ts";
import { PILLAR_FILES } from "../pillar/site.ts";
import { progress, type Scenario } from "../scenario.ts";
import { grainsOf } from "../swarm/grains.ts";
import { PillarClient } from "../swarm/pillar-client.ts";
import { cpuMs, untilQuiet } from "../usage.ts";

const STOCK = "3008.4";
const AT_ONCE = 8;
const RATIO_MIN = 30;

interface Options {
  minions: number;
  rounds: number;
  laps: number;
  transport: Transport;
}

function inTurns<Result>(count: number, work: (index: number) => Promise<Result>): Promise<Result[]> {
  const gate = new Gate(AT_ONCE);
  return Promise.all(Array.from({ length: count }, (_, index) => gate.run(() => work(index))));
}

/** Every minion asks `laps` times. The pillars are those of the last lap. */
async function round(master: MasterHost, clients: PillarClient[], laps: number, name: string) {
  const count = clients.length * laps;
  await untilQuiet(master);
  const before = { cpuMs: cpuMs(master), ms: performance.now() };
  const replies = await inTurns(count, (index) => {
    const client = clients[index % clients.length] as PillarClient;
    return client.askSealed({ grains: grainsOf(client.id, index % clients.length) });
  });
  const perSecond = (1000 * count) / (performance.now() - before.ms);
  await untilQuiet(master);
  const each = (cpuMs(master) - before.cpuMs) / count;
  progress(`${master.software}, ${name}: ${each.toFixed(2)} ms for each pillar`);
  return { cpuMs: each, perSecond, pillars: await Promise.all(replies.slice(-clients.length).map((open) => open())) };
}

async function measure(software: Software, { minions, rounds, transport }: Options, laps: number) {
  await using stack = new AsyncDisposableStack();
  const master = new MasterHost({ software, transport });
  writeFiles(master.pillarRoot, PILLAR_FILES);
  stack.adopt(await master.start(), (host) => host.stop());
  const endpoint = { address: { host: LOOPBACK, port: master.retPort }, transport };
  const signIn = (name: string) =>
    inTurns(minions, (index) => PillarClient.signIn(endpoint, `${name}-${index}`, index));

  const clients = await signIn("swarm");
  const cold = await round(master, clients, 1, "just started");
  if (laps > 1) await round(master, clients, laps, "warming up");
  const refreshes = [];
  for (let number = 1; number <= rounds; number++)
    refreshes.push(await round(master, clients, laps, `round ${number}`));
  const strangers = await round(master, await signIn("new"), 1, "new minions");
  return {
    coldMs: cold.cpuMs,
    newMs: strangers.cpuMs,
    cpuMs: spreadOf(refreshes.map((each) => each.cpuMs)),
    perSecond: spreadOf(refreshes.map((each) => each.perSecond)),
    pillars: [cold, ...refreshes, strangers].flatMap((each) => each.pillars),
  };
}

export const pillar: Scenario<Options> = {
  summary: "Asks a Brine master and a stock one for the same minions' pillars, and compares the CPU that each takes",
  flags: {
    minions: wholeNumber(200, "Simulated minions"),
    rounds: wholeNumber(3, "Rounds in which they refresh their pillar"),
    laps: wholeNumber(10, "Refreshes by each minion in one of Brine's rounds, which would otherwise be too short"),
    transport: transportFlag,
  },
  async run(options) {
    const brine = await measure("brine", options, options.laps);
    const stock = await measure(STOCK, options, 1);
    const spelled = (side: typeof brine) => side.pillars.map((packed) => repr(decodeValue(packed)));
    const [ours, theirs] = [spelled(brine), spelled(stock)];
    const ratio = stock.cpuMs.median / brine.cpuMs.median;
    return listReport(
      {
        "Bytes in a pillar": sumOf(brine.pillars, ({ length }) => length) / ours.length,
        "Salt's CPU for a refresh, ms": stock.cpuMs,
        "Brine's CPU for a refresh, ms": brine.cpuMs,
        "Ratio of the medians": ratio,
        "Salt's CPU per pillar just after its start, ms": stock.coldMs,
        "Brine's CPU per pillar just after its start, ms": brine.coldMs,
        "Salt's CPU for a new minion, ms": stock.newMs,
        "Brine's CPU for a new minion, ms": brine.newMs,
        "Salt's pillars per second": stock.perSecond,
        "Brine's pillars per second": brine.perSecond,
      },
      {
        checks: {
          "Every pillar has Salt's values, types and key order": ours.every((each, index) => each === theirs[index]),
          "No pillar has errors, and each minion has its own":
            !ours.some((each) => each.includes("'_errors'")) && new Set(ours).size === 2 * options.minions,
        },
        goals: { [`A refresh costs at least ${RATIO_MIN} times less CPU than Salt's`]: ratio >= RATIO_MIN },
      },
    );
  },
};
