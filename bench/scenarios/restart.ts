import { format, formatSpread } from "../figures.ts";
import { listOf, oneOf, transportFlag, wholeNumber } from "../flags.ts";
import { runTrial, type Trial, type TrialOptions, type Way } from "../restart-trial.ts";
import type { Report, Scenario } from "../scenario.ts";

const WAYS = ["in-place", "stop-and-start"] as const;
const PAUSE_MS_MAX = 1000;

const ROWS: Record<string, (trial: Trial) => string> = {
  "Pause of the relay, ms": ({ pauseMs }) => formatSpread(pauseMs.relay),
  "Pause of the top, ms": ({ pauseMs }) => formatSpread(pauseMs.top),
  "Seconds from the relay's restart command to a full ping": ({ recoverySeconds }) =>
    formatSpread(recoverySeconds.relay),
  "The same for the top": ({ recoverySeconds }) => formatSpread(recoverySeconds.top),
  "Connections that the relay kept": ({ kept }) => formatSpread(kept.relay),
  "Sign-ins of simulated minions": ({ signIns }) => format(signIns.swarm),
  "Sign-ins of stock minions": ({ signIns }) => format(signIns.stock),
  "Requests that simulated minions sent again": ({ resends }) => format(resends),
  "Jobs published": ({ jobs }) => format(jobs.published),
  "Jobs refused": ({ jobs }) => format(jobs.refused),
  "Returns due": ({ returnsDue }) => format(returnsDue),
  "Returns missing, of simulated minions": ({ missing }) => format(missing.swarm),
  "Returns missing, of stock minions": ({ missing }) => format(missing.stock),
};

export const restart: Scenario<TrialOptions & { ways: Way[] }> = {
  summary: "Restarts a relay and its top under steady jobs: in place, and by a stop and a start",
  flags: {
    minions: wholeNumber(1000, "Simulated minions"),
    stock: wholeNumber(3, "Stock 3008 minions beside them"),
    repeats: wholeNumber(3, "Restarts of each daemon"),
    ways: listOf(oneOf(WAYS, "How to restart"), WAYS),
    transport: transportFlag,
  },
  async run({ ways, ...options }): Promise<Report> {
    const figures: Partial<Record<Way, Trial>> = {};
    for (const way of ways) figures[way] = await runTrial(way, options);
    const trials = Object.values(figures);
    const table = [
      ["Measure", ...Object.keys(figures)],
      ...Object.entries(ROWS).map(([name, cell]) => [name, ...trials.map(cell)]),
    ];
    const inPlace = figures["in-place"];
    if (!inPlace) return { table, figures, checks: {}, goals: {} };
    const { missing, signIns, jobs, pauseMs } = inPlace;
    return {
      table,
      figures,
      checks: {
        "In place, every return of every job is in the top's store":
          jobs.published > 0 && missing.swarm + missing.stock === 0,
        "In place, no minion signed in again": signIns.swarm + signIns.stock === 0,
        "In place, no connection was closed": inPlace.closed === 0,
        "In place, no job was refused, delivered twice or in doubt":
          jobs.refused + jobs.deliveredTwice + jobs.deliveryUnknown === 0,
      },
      goals: {
        "In place, no request was sent again": inPlace.resends === 0,
        [`In place, every pause was under ${PAUSE_MS_MAX} ms`]:
          Math.max(pauseMs.relay.max, pauseMs.top.max) < PAUSE_MS_MAX,
      },
    };
  },
};
