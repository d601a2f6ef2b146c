import { availableParallelism, cpus, totalmem } from "node:os";
import { messageOf } from "../src/observe/message.ts";
import { killAllDaemons, logTails } from "../test/support/daemon.ts";
import { formatTable } from "./figures.ts";
import { describeFlags, type Flag, parseFlags } from "./flags.ts";
import type { Scenario } from "./scenario.ts";
import { capacity } from "./scenarios/capacity.ts";
import { chaos } from "./scenarios/chaos.ts";
import { wholeCommand } from "./scenarios/command.ts";
import { compare } from "./scenarios/compare.ts";
import { highstates } from "./scenarios/highstates.ts";
import { history } from "./scenarios/history.ts";
import { large } from "./scenarios/large.ts";
import { outage } from "./scenarios/outage.ts";
import { pillar } from "./scenarios/pillar.ts";
import { readers } from "./scenarios/readers.ts";
import { restart } from "./scenarios/restart.ts";
import { scale } from "./scenarios/scale.ts";
import { slowLink } from "./scenarios/slow-link.ts";
import { soak } from "./scenarios/soak.ts";
import { storm } from "./scenarios/storm.ts";
import { swarm } from "./scenarios/swarm.ts";
import { targets } from "./scenarios/targets.ts";
import { vanish } from "./scenarios/vanish.ts";

type AnyScenario = Scenario<object> & { flags: Record<string, Flag<unknown>> };

const SCENARIOS = new Map<string, AnyScenario>(
  Object.entries({
    compare,
    command: wholeCommand,
    chaos,
    readers,
    outage,
    restart,
    vanish,
    soak,
    history,
    highstates,
    large,
    targets,
    pillar,
    "slow-link": slowLink,
    scale,
    capacity,
    storm,
    swarm,
  }),
);

const json: Flag<string> = { help: "A file for the results", fallback: "", expects: "a path", parse: (path) => path };

function usage(): string {
  const sections = [...SCENARIOS].map(([name, { summary, flags }]) => {
    return [`${name}: ${summary}`, ...describeFlags(flags)].join("\n  ");
  });
  const heading = "Usage: bun run bench [SCENARIO] [FLAGS] [--json FILE]\nEach flag is shown with its default.";
  return [heading, ...sections].join("\n\n");
}

function parseCommand(args: string[]) {
  const [name = "", ...rest] = args[0]?.startsWith("-") === false ? args : ["compare", ...args];
  const scenario = SCENARIOS.get(name);
  if (!scenario) throw new Error(`There is no scenario "${name}"`);
  const { json: jsonPath, ...options } = parseFlags({ ...scenario.flags, json }, rest);
  return { name, scenario, options, jsonPath: String(jsonPath) };
}

/** Whether every claim held. */
async function runAndPrint({ name, scenario, options, jsonPath }: ReturnType<typeof parseCommand>): Promise<boolean> {
  const { table, figures, checks, goals } = await scenario.run(options);
  const machine = { cpu: cpus()[0]?.model, cores: availableParallelism(), memoryBytes: totalmem(), bun: Bun.version };
  const given = Object.entries(options).map(([flag, value]) => `${flag} ${JSON.stringify(value).replaceAll('"', "")}`);
  console.log(`${name} (${given.join(", ")}) on ${machine.cores} cores of ${machine.cpu}\n\n${formatTable(table)}\n`);
  const claims = { ...checks, ...goals };
  for (const [claim, held] of Object.entries(claims)) console.log(`${held ? "ok    " : "FAILED"} ${claim}`);
  const results = { scenario: name, date: new Date().toISOString(), machine, options, figures, claims };
  if (jsonPath) await Bun.write(jsonPath, `${JSON.stringify(results, null, 2)}\n`);
  return Object.values(claims).every(Boolean);
}

async function main(args: string[]): Promise<number> {
  if (args.includes("--help") || args.includes("-h")) {
    console.log(usage());
    return 0;
  }
  let command: ReturnType<typeof parseCommand>;
  try {
    command = parseCommand(args);
  } catch (error) {
    console.error(`${messageOf(error)}\n\n${usage()}`);
    return 2;
  }
  try {
    if (await runAndPrint(command)) return 0;
  } catch (error) {
    console.error(messageOf(error));
  }
  console.error(logTails());
  return 1;
}

const status = await main(process.argv.slice(2));
await killAllDaemons();
process.exit(status);
