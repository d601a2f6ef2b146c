import { join } from "node:path";
import { RELEASES, type Software, TRANSPORTS, type Transport } from "../../test/support/releases.ts";
import { installSalt } from "../../test/support/stock.ts";
import { format } from "../figures.ts";
import { listOf, oneOf, transportFlag, wholeNumber } from "../flags.ts";
import { progress, type Scenario } from "../scenario.ts";
import { requireNamespaces, runInNamespace } from "../vanish/namespace.ts";
import type { Trial, TrialResult } from "../vanish/trial.ts";

const TRIAL_SCRIPT = join(import.meta.dir, "../vanish/trial.ts");
const BACK_SECONDS_MAX = 30;
/** For a trial's start and recovery, beyond its outage. */
const SPARE_SECONDS = 600;

interface Options {
  tops: Software[];
  transports: Transport[];
  outages: number[];
  reboots: ("no" | "yes")[];
  parallel: number;
}

function* trialsOf({ tops, transports, outages, reboots }: Options): Generator<Trial> {
  for (const top of tops)
    for (const transport of transports)
      for (const outageSeconds of outages)
        for (const reboot of reboots) yield { top, transport, outageSeconds, reboot: reboot === "yes" };
}

const nameOf = (top: Software): string => (top === "brine" ? "Brine" : `Salt ${top}`);

/** Undefined if the link never came back, or the trial could not be run. */
async function attempt(trial: Trial): Promise<TrialResult | undefined> {
  const { top, transport, outageSeconds, reboot } = trial;
  const outcome = await runInNamespace(TRIAL_SCRIPT, [JSON.stringify(trial)], 1000 * (outageSeconds + SPARE_SECONDS));
  const result: TrialResult | undefined = outcome.code === 0 ? JSON.parse(outcome.stdout) : undefined;
  const verdict = result ? `back after ${format(result.backSeconds)} s` : `failed\n${outcome.stderr}`;
  progress(`${nameOf(top)} over ${transport}, ${outageSeconds} s${reboot ? " with a reboot" : ""}: ${verdict}`);
  return result;
}

export const vanish: Scenario<Options> = {
  summary: "Drops every packet between a Brine relay and its top, then times the link's return",
  flags: {
    tops: listOf(oneOf(["brine", ...RELEASES], "What the top runs"), ["brine", "3008.4"]),
    transports: listOf(transportFlag, TRANSPORTS),
    outages: listOf(wholeNumber(10, "Seconds without packets"), [10, 60]),
    reboots: listOf(oneOf(["no", "yes"], "Whether the top reboots meanwhile"), ["no", "yes"]),
    parallel: wholeNumber(2, "Trials at a time"),
  },
  async run(options) {
    await requireNamespaces();
    // A namespace has no way out to PyPI.
    for (const top of options.tops) if (top !== "brine") await installSalt(top);

    const runs = [...trialsOf(options)].map((trial) => ({ trial, result: undefined as TrialResult | undefined }));
    const waiting = runs.values();
    const runInTurn = async (): Promise<void> => {
      for (const run of waiting) run.result = await attempt(run.trial);
    };
    await Promise.all(Array.from({ length: options.parallel }, runInTurn));

    const rows = runs.map(({ trial, result }) => [
      nameOf(trial.top),
      trial.transport,
      format(Math.round((result ?? trial).outageSeconds)),
      trial.reboot ? "yes" : "no",
      result ? result.backSeconds.toFixed(1) : "failed",
    ]);
    const inTime = runs.every(({ result }) => result && result.backSeconds <= BACK_SECONDS_MAX);
    return {
      table: [["Top", "Transport", "Outage, s", "Top rebooted", "Back after, s"], ...rows],
      figures: { runs },
      checks: { "Every link came back": runs.every(({ result }) => result) },
      goals: { [`Every link was back within ${BACK_SECONDS_MAX} s of healing`]: inTime },
    };
  },
};
