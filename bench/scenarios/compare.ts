import type { Settings } from "../../test/support/host.ts";
import type { Software, Transport } from "../../test/support/releases.ts";
import { measureEvents } from "../compare/events.ts";
import { measureLatency } from "../compare/latency.ts";
import { measureNats, type Traffic } from "../compare/nats.ts";
import { reportOf } from "../compare/report.ts";
import { measurePings, measureStates } from "../compare/returns.ts";
import type { Figures } from "../compare/rows.ts";
import type { Effort } from "../compare/sampling.ts";
import { measureSignIns } from "../compare/sign-ins.ts";
import { STOCK, STOCK_TUNING, Tree } from "../compare/tree.ts";
import { listOf, oneOf, settingsFlag, transportFlag, wholeNumber } from "../flags.ts";
import type { Scenario } from "../scenario.ts";

const MEASURES = ["latency", "ping", "memory", "nats", "event", "sign-in", "state"] as const;
type Measure = (typeof MEASURES)[number];

interface Options extends Omit<Effort, "warmUp"> {
  minions: number;
  sides: "both" | "brine" | "stock";
  measures: Measure[];
  stockSettings: Settings;
  transport: Transport;
}

function latestTraffic({ swarms, ids }: Tree): Traffic {
  const { publish = 0, request = 0 } = swarms.at(-1)?.ledger.latestBytes ?? {};
  return { connections: ids.length, requestBytes: publish, replyBytes: request };
}

async function measure(software: Software, settings: Settings, given: Options): Promise<Figures> {
  // Bun compiles code only once it has run often. Python has no compiler to warm.
  const options = { ...given, warmUp: software === "brine" };
  const wanted = (...names: Measure[]) => names.some((name) => options.measures.includes(name));
  await using tree = await Tree.start(software, options.transport, settings);
  const figures: Figures = {};
  if (wanted("latency")) {
    await tree.growTo(1);
    Object.assign(figures, await measureLatency(tree, options));
  }
  if (options.measures.some((name) => name !== "latency")) await tree.growTo(options.minions);
  // Memory is watched during the pings, and nats-server is given messages of their size.
  if (wanted("ping", "memory", "nats")) Object.assign(figures, await measurePings(tree, options));
  const natsCpuMs = software === "brine" && wanted("nats") && (await measureNats(latestTraffic(tree), options));
  if (wanted("event")) Object.assign(figures, await measureEvents(tree, options));
  if (wanted("sign-in")) Object.assign(figures, await measureSignIns(tree, options));
  if (wanted("state")) Object.assign(figures, await measureStates(tree, options));
  return { ...figures, ...(natsCpuMs && { natsCpuMs }), duplicates: tree.caller.bus.duplicates };
}

export const compare: Scenario<Options> = {
  summary: `The main table: CPU, ping time and memory of a Brine tree, beside a Salt ${STOCK} tree and nats-server`,
  flags: {
    minions: wholeNumber(1000, "Simulated minions"),
    repeats: wholeNumber(3, "Samples of each measure"),
    sampleCpuMs: wholeNumber(2000, "The least CPU time in a sample"),
    sides: oneOf(["both", "brine", "stock"], "What to measure"),
    measures: listOf(oneOf(MEASURES, "Which rows"), MEASURES),
    stockSettings: settingsFlag("More for Salt's config files"),
    transport: transportFlag,
  },
  async run(options) {
    const brine = options.sides === "stock" ? undefined : await measure("brine", {}, options);
    const stockSettings = { ...STOCK_TUNING, ...options.stockSettings };
    const stock = options.sides === "brine" ? undefined : await measure(STOCK, stockSettings, options);
    return reportOf(stock, brine, stockSettings);
  },
};
