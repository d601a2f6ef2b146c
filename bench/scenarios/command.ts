import { printedJson } from "../../test/support/command.ts";
import type { Host } from "../../test/support/host.ts";
import { untilAnswering } from "../../test/support/jobs.ts";
import { MasterHost } from "../../test/support/master-host.ts";
import { MinionHost } from "../../test/support/minion-host.ts";
import type { Software, Transport } from "../../test/support/releases.ts";
import { format, formatSpread, spreadOf } from "../figures.ts";
import { transportFlag, wholeNumber } from "../flags.ts";
import { startRelay } from "../hosts.ts";
import { progress, type Scenario } from "../scenario.ts";
import { untilQuiet } from "../usage.ts";

const STOCK = "3008.4";
const GOAL = 20;

interface Options {
  minions: number;
  repeats: number;
  transport: Transport;
}

async function timePings(top: MasterHost, target: string, answering: Host[], repeats: number) {
  const samples: number[] = [];
  let complete = true;
  while (samples.length < repeats) {
    const startMs = performance.now();
    const printed = printedJson(await top.exec(["--out=json", target, "test.ping"]));
    samples.push(performance.now() - startMs);
    complete &&= answering.every(({ id }) => printed[id] === true);
  }
  progress(`${top.software}: ${formatSpread(spreadOf(samples))} ms`);
  return { ms: spreadOf(samples), complete };
}

/** Every timer is Salt's default. The minions are stock ones on both sides. */
async function measure(software: Software, { minions: count, repeats, transport }: Options) {
  progress(`${software}: starting a top, two relays and ${count} stock minions`);
  const top = await new MasterHost({ id: "top", software, transport, settings: { order_masters: true } }).start();
  const relays = [await startRelay(top, { id: "east" }), await startRelay(top, { id: "west" })];
  const minions = Array.from({ length: count }, (_, index) => {
    return new MinionHost({ software: STOCK, id: `minion${index}`, master: relays[index % 2] as MasterHost });
  });
  const hosts = [...minions, ...relays, top];
  try {
    for (const minion of minions) await minion.start();
    await untilAnswering(top, minions);
    await untilQuiet(...hosts);
    // Salt at its best: no relay's id is in this target, so it waits only for `syndic_wait`.
    const named = await timePings(top, "minion*", minions, repeats);
    const allUp = await timePings(top, "*", minions, repeats);
    await minions[0]?.stop();
    return { named, allUp, oneStopped: await timePings(top, "*", minions.slice(1), repeats) };
  } finally {
    for (const host of hosts) await host.stop();
  }
}

const MEASURES = {
  allUp: "`'*' test.ping`, all up",
  named: "`'minion*' test.ping`, all up",
  oneStopped: "`'*' test.ping`, one stopped",
};

export const wholeCommand: Scenario<Options> = {
  summary: `The whole time of brine exec and of salt ${STOCK}, from the top through two relays to stock minions`,
  flags: {
    minions: wholeNumber(4, "Stock minions"),
    repeats: wholeNumber(3, "Samples of each measure"),
    transport: transportFlag,
  },
  async run(options) {
    const [brine, stock] = [await measure("brine", options), await measure(STOCK, options)];
    const names = Object.keys(MEASURES) as (keyof typeof MEASURES)[];
    const ratioOf = (name: keyof typeof MEASURES): number => stock[name].ms.median / brine[name].ms.median;
    const rows = names.map((name) => {
      return [MEASURES[name], formatSpread(stock[name].ms), formatSpread(brine[name].ms), format(ratioOf(name))];
    });
    return {
      table: [["Milliseconds: median (range)", `Salt ${STOCK}`, "Brine", "Ratio"], ...rows],
      figures: { stock, brine },
      checks: { "Every running minion answered brine exec": names.every((name) => brine[name].complete) },
      goals: { [`With all up, '*' takes ${GOAL} times less than with Salt`]: ratioOf("allUp") >= GOAL },
    };
  },
};
