/** Runs many seeds, or replays one. */
import "../support/no-stray-salt.ts";
import { parseArgs } from "node:util";
import { Coverage, describeFailure } from "./report.ts";
import { simulate } from "./simulate.ts";

const USAGE = "usage: bun test/sim/main.ts [--seeds COUNT] [--from FIRST] | --seed SEED";
const PROGRESS_SEEDS = 500;

function readFlags(): { first: number; count: number; replay: boolean } {
  const text = { type: "string" } as const;
  try {
    const { values } = parseArgs({ options: { seeds: text, from: text, seed: text } });
    const { seed, from = "1", seeds = "100" } = values;
    if (Object.values(values).every((value) => /^\d{1,9}$/.test(value))) {
      return { first: Number(seed ?? from), count: seed ? 1 : Number(seeds), replay: seed !== undefined };
    }
  } catch {}
  console.error(USAGE);
  process.exit(2);
}

const { first, count, replay } = readFlags();
const coverage = new Coverage();
const failed: number[] = [];

for (let done = 1; done <= count; done++) {
  const outcome = await simulate(first + done - 1);
  coverage.add(outcome);
  if (replay) console.log(outcome.journal.text());
  if (outcome.breaches.length > 0) {
    failed.push(outcome.seed);
    console.log(describeFailure(outcome));
  }
  if (done % PROGRESS_SEEDS === 0) console.log(`${done} of ${count} seeds run, ${failed.length} failed`);
}

const { user, system } = process.cpuUsage();
if (!replay) console.log(coverage.table());
console.log(
  `${count - failed.length} of ${count} seeds passed, at ${((user + system) / 1e6 / count).toFixed(3)} s of CPU each`,
);
if (failed.length > 0) console.log(`Failed: ${failed.join(" ")}`);
process.exitCode = failed.length > 0 ? 1 : 0;
