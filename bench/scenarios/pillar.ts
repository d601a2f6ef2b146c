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
  transport: Transport;
}

function inTurns<Result>(count: number, work: (index: number) => Promise<Result>): Promise<Result[]> {
  const gate = new Gate(AT_ONCE);
  return Promise.all(Array.from({ length: count }, (_, index) => gate.run(() => work(index))));
}

/** Every round has minions of its own, so nothing that a master keeps of one round can answer the next. */
async function measure(software: Software, { minions, rounds, transport }: Options) {
  await using stack = new AsyncDisposableStack();
  const master = new MasterHost({ software, transport });
  writeFiles(master.pillarRoot, PILLAR_FILES);
  stack.adopt(await master.start(), (host) => host.stop());
  const endpoint = { address: { host: LOOPBACK, port: master.retPort }, transport };
  const figures = { cpuMs: [] as number[], perSecond: [] as number[], pillars: [] as Buffer[] };

  for (let round = 0; round <= rounds; round++) {
    const first = round * minions;
    const clients = await inTurns(minions, (index) => PillarClient.signIn(endpoint, `swarm-${first + index}`, index));
    await untilQuiet(master);
    const before = { cpuMs: cpuMs(master), ms: performance.now() };
    const replies = await inTurns(minions, (index) => {
      const client = clients[index] as PillarClient;
      return client.askSealed({ grains: grainsOf(client.id, first + index) });
    });
    const seconds = (performance.now() - before.ms) / 1000;
    await untilQuiet(master);
    const each = (cpuMs(master) - before.cpuMs) / minions;
    progress(`${software}, ${round === 0 ? "warming up" : `round ${round}`}: ${each.toFixed(2)} ms for each minion`);
    figures.pillars.push(...(await Promise.all(replies.map((open) => open()))));
    figures.cpuMs.push(each);
    figures.perSecond.push(minions / seconds);
  }
  const [coldMs = 0, ...warmMs] = figures.cpuMs;
  return { coldMs, cpuMs: spreadOf(warmMs), perSecond: spreadOf(figures.perSecond.slice(1)), pillars: figures.pillars };
}

export const pillar: Scenario<Options> = {
  summary: "Asks a Brine master and a stock one for the same minions' pillars, and compares the CPU that each takes",
  flags: {
    minions: wholeNumber(300, "Minions in each round"),
    rounds: wholeNumber(3, "Rounds after the first, which warms up"),
    transport: transportFlag,
  },
  async run(options) {
    const brine = await measure("brine", options);
    const stock = await measure(STOCK, options);
    const spelled = (side: typeof brine) => side.pillars.map((packed) => repr(decodeValue(packed)));
    const [ours, theirs] = [spelled(brine), spelled(stock)];
    const ratio = stock.cpuMs.median / brine.cpuMs.median;
    return listReport(
      {
        "Bytes in a pillar": sumOf(brine.pillars, ({ length }) => length) / ours.length,
        "Salt's CPU per minion, ms": stock.cpuMs,
        "Brine's CPU per minion, ms": brine.cpuMs,
        "Ratio of the medians": ratio,
        "Salt's CPU per minion in the first round, ms": stock.coldMs,
        "Brine's CPU per minion in the first round, ms": brine.coldMs,
        "Salt's pillars per second": stock.perSecond,
        "Brine's pillars per second": brine.perSecond,
      },
      {
        checks: {
          "Every pillar has Salt's values, types and key order": ours.every((each, index) => each === theirs[index]),
          "No pillar has errors, and no two are alike":
            new Set(ours.filter((each) => !each.includes("'_errors'"))).size === ours.length,
        },
        goals: { [`A pillar costs at least ${RATIO_MIN} times less CPU than Salt's`]: ratio >= RATIO_MIN },
      },
    );
  },
};
