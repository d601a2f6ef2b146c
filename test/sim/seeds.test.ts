/** A quick, fixed share of the seeds. `bun test/sim/main.ts --seeds 10000` runs more. */
import { expect, test } from "bun:test";
import { FAULTS } from "./faults.ts";
import { Coverage, describeFailure } from "./report.ts";
import { simulate } from "./simulate.ts";
import { SHAPES } from "./topology.ts";

const SEEDS = 50;
const TIMEOUT_MS = 300_000;

test(
  `the promises hold for ${SEEDS} seeds, which between them meet every fault and topology`,
  async () => {
    const coverage = new Coverage();
    for (let seed = 1; seed <= SEEDS; seed++) {
      const outcome = await simulate(seed);
      if (outcome.breaches.length > 0) throw new Error(describeFailure(outcome));
      coverage.add(outcome);
    }
    const wanted = [
      ...Object.keys(FAULTS).map((fault) => `fault: ${fault}`),
      ...Object.keys(SHAPES).map((shape) => `topology: ${shape}`),
      "judged: returns that were owed",
      "judged: jobs kept for a minion",
      "judged: missing events that had to be counted",
      "path: a stock minion's return was acknowledged",
      "path: a restart in place",
      "path: a caller waited for its master",
    ];
    expect(wanted.filter((what) => !coverage.totals.has(what))).toEqual([]);
  },
  TIMEOUT_MS,
);

test.each([3, 4])(
  "seed %d runs the same again, and from the command that replays it",
  async (seed) => {
    const [first, second] = [await simulate(seed), await simulate(seed)];
    expect(second.journal.text()).toBe(first.journal.text());
    expect(second.steps).toBe(first.steps);

    const replay = Bun.spawnSync([process.execPath, `${import.meta.dir}/main.ts`, "--seed", String(seed)]);
    expect(replay.stdout.toString()).toStartWith(first.journal.text());
    expect(replay.exitCode).toBe(0);
  },
  TIMEOUT_MS,
);
