import { availableParallelism, cpus, totalmem } from "node:os";
import { parseArgs } from "node:util";
import { messageOf } from "../src/observe/log.ts";
import { killAllDaemons, logTails } from "../test/support/daemon.ts";
import { TRANSPORTS } from "../test/support/releases.ts";
import { formatTable } from "./figures.ts";
import type { Options, Scenario } from "./scenario.ts";
import { chaos } from "./scenarios/chaos.ts";
import { compare } from "./scenarios/compare.ts";
import { outage } from "./scenarios/outage.ts";
import { readers } from "./scenarios/readers.ts";

const SCENARIOS = new Map<string, Scenario>(Object.entries({ compare, chaos, readers, outage }));

const USAGE = `Usage: bun run bench [SCENARIO] [OPTIONS]

${[...SCENARIOS].map(([name, { summary }]) => `  ${name.padEnd(18)}${summary}`).join("\n")}

  --minions N       Simulated minions
  --repeats N       Samples of each measure (compare)
  --count N         Faults (chaos), events (readers) or returns (outage)
  --seed N          Picks the faults (chaos)
  --transport NAME  zeromq or tcp
  --json FILE       Also write the results there`;

function parseCommand() {
  const text = { type: "string" } as const;
  const flags = { minions: text, repeats: text, count: text, seed: text, transport: text, json: text };
  const { values, positionals } = parseArgs({
    options: { ...flags, help: { type: "boolean", short: "h" } },
    allowPositionals: true,
  });
  const number = (flag: keyof typeof flags): number | undefined => {
    const value = values[flag];
    if (value !== undefined && !/^[1-9]\d*$/.test(value)) throw new Error(`--${flag} needs a whole number above 0`);
    return value === undefined ? undefined : Number(value);
  };
  const name = positionals.join(" ") || "compare";
  const scenario = SCENARIOS.get(name);
  if (!scenario) throw new Error(`There is no scenario "${name}"`);
  const transport = TRANSPORTS.find((each) => each === (values.transport ?? "zeromq"));
  if (!transport) throw new Error("--transport needs zeromq or tcp");
  const sizes = { minions: number("minions"), repeats: number("repeats"), count: number("count") };
  const options: Options = { ...sizes, seed: number("seed") ?? 1, transport };
  return { name, scenario, options, json: values.json, help: values.help };
}

async function main(): Promise<number> {
  let command: ReturnType<typeof parseCommand>;
  try {
    command = parseCommand();
  } catch (error) {
    console.error(`${messageOf(error)}\n\n${USAGE}`);
    return 2;
  }
  const { name, scenario, options, json, help } = command;
  if (help) {
    console.log(USAGE);
    return 0;
  }

  try {
    const { table, figures, checks } = await scenario.run(options);
    const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), memoryBytes: totalmem(), bun: Bun.version };
    console.log(
      `${name} over ${options.transport}; ${machine.cores} cores of ${machine.cpu}\n\n${formatTable(table)}\n`,
    );
    for (const [claim, held] of Object.entries(checks)) console.log(`${held ? "ok    " : "FAILED"} ${claim}`);
    const results = { scenario: name, date: new Date().toISOString(), machine, options, figures, checks };
    if (json) await Bun.write(json, `${JSON.stringify(results, null, 2)}\n`);
    if (Object.values(checks).every(Boolean)) return 0;
  } catch (error) {
    console.error(messageOf(error));
  }
  console.error(logTails());
  return 1;
}

const status = await main();
await killAllDaemons();
process.exit(status);
