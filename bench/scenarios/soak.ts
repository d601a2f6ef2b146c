import { clock } from "../../src/io/clock.ts";
import { sleep } from "../../src/io/timing.ts";
import { until } from "../../test/support/until.ts";
import { Caller } from "../caller.ts";
import { format, sumOf } from "../figures.ts";
import { transportFlag, wholeNumber } from "../flags.ts";
import { progress, type Scenario } from "../scenario.ts";
import { Accountant } from "../soak/accountant.ts";
import { type Activity, activitiesOf, EVENT_TAG, LONG_JOB_SECONDS } from "../soak/activities.ts";
import { type FleetShape, startFleet } from "../soak/fleet.ts";
import { MEASURES, type Measure, type Sample, sampleOf } from "../soak/samples.ts";
import { trendOf } from "../soak/trend.ts";
import { errorsLogged, statusOf } from "../status.ts";
import { cpuMs } from "../usage.ts";

const SAMPLES = 360;
const REPORTS = 60;
const AUDIT_GAP_MS = 1000;
/** A late activity catches up, or the stores would shrink and grow with whatever else the machine does. */
const CATCH_UP_MS_MAX = 10_000;
const SETTLE_MS_MAX = 60_000;
/** Stores fill, and the runtime compiles and sizes its heap. */
const WARM_UP_SHARE = 1 / 3;
const GROWTH_PERCENT_MAX = 5;

interface Options extends FleetShape {
  seconds: number;
  keepSeconds: number;
}

/** Gives how often each ran. The first that fails ends them all. */
async function keepUp(activities: Activity[], ms: number): Promise<number[]> {
  const failed = new AbortController();
  const over = AbortSignal.any([failed.signal, AbortSignal.timeout(ms)]);
  async function repeat({ gapMs, run }: Activity): Promise<number> {
    let turn = 0;
    for (let dueAt = clock.steady(); !over.aborted; turn++) {
      await run(turn);
      dueAt = Math.max(dueAt + gapMs, clock.steady() - CATCH_UP_MS_MAX);
      await sleep(clock, Math.max(0, dueAt - clock.steady()), over);
    }
    return turn;
  }
  return Promise.all(activities.map(repeat)).finally(() => failed.abort());
}

export const soak: Scenario<Options> = {
  summary:
    "Runs mixed jobs, events, commands and reconnects for long, and tests that no host's memory, files or store grow",
  flags: {
    seconds: wholeNumber(1800, "The length of the run, of which the first third is warm-up"),
    keepSeconds: wholeNumber(120, "keep_jobs_seconds, and the age at which the shared key changes"),
    minions: wholeNumber(300, "Simulated minions"),
    relays: wholeNumber(2, "Relays under the top"),
    transport: transportFlag,
  },
  async run({ seconds, keepSeconds, ...shape }) {
    await using stack = new AsyncDisposableStack();
    const fleet = await startFleet(stack, shape, { keep_jobs_seconds: keepSeconds, publish_session: keepSeconds });
    const hosts = [fleet.top, ...fleet.relays.map(({ host }) => host)];
    const swarms = [...fleet.steady, ...fleet.roaming.map(({ swarm }) => swarm)];
    const ledgers = swarms.map(({ ledger }) => ledger);
    const caller = stack.use(await Caller.connect(fleet.top));
    await caller.warmUp(
      "*",
      sumOf(swarms, ({ ids }) => ids.length),
    );
    const accountant = new Accountant(fleet.top, caller.bus, ledgers, 1000 * keepSeconds);
    let eventsSeen = 0;
    caller.bus.onOtherEvent = ({ tag }) => {
      if (tag.startsWith(EVENT_TAG)) eventsSeen++;
    };

    const samples = hosts.map((): Sample[] => []);
    const began = { ms: performance.now(), cpuMs: cpuMs(...hosts) };
    const elapsed = (): number => (performance.now() - began.ms) / 1000;
    const sample = () => Promise.all(hosts.map(async (host, at) => samples[at]?.push(await sampleOf(host, elapsed()))));
    const report = async (): Promise<void> => {
      const each = (measure: Measure) => samples.map((taken) => taken.at(-1)?.[measure].toFixed(0)).join("/");
      progress(
        `${accountant.found} returns; RSS ${each("rss")} MiB, ${each("files")} files, stores ${each("store")} MiB`,
      );
    };
    const activities = activitiesOf(fleet, caller);
    const watching: Activity[] = [
      { name: "Audits", gapMs: AUDIT_GAP_MS, run: () => accountant.check() },
      { name: "Samples", gapMs: Math.max(1000, (1000 * seconds) / SAMPLES), run: sample },
      { name: "Reports", gapMs: Math.max(5000, (1000 * seconds) / REPORTS), run: report },
    ];
    await sample();
    const turns = await keepUp([...activities, ...watching], 1000 * seconds);
    const cpuPercent = (cpuMs(...hosts) - began.cpuMs) / elapsed() / 10;

    progress("waiting for the last returns and events");
    const counted = (name: keyof (typeof ledgers)[number]["counts"]) => sumOf(ledgers, ({ counts }) => counts[name]);
    const lastJobsEndAt = elapsed() + LONG_JOB_SECONDS;
    const isSettled = async (): Promise<boolean> => {
      await accountant.check();
      const isQuiet = elapsed() > lastJobsEndAt && swarms.every((swarm) => swarm.unanswered === 0);
      return isQuiet && accountant.found === accountant.acknowledged && eventsSeen >= counted("eventsAcknowledged");
    };
    // What is still missing then fails a check.
    await until("the last returns and events", isSettled, SETTLE_MS_MAX).catch(() => {});

    const trends = hosts.flatMap(({ id }, at) => {
      const steady = samples[at]?.filter((taken) => taken.seconds >= WARM_UP_SHARE * seconds) ?? [];
      return (Object.keys(MEASURES) as Measure[]).map((measure) => {
        const values = steady.map((taken) => taken[measure]);
        const trend = trendOf(steady.map((taken) => [taken.seconds, taken[measure]]));
        return { id, measure, ...trend, min: Math.min(...values), max: Math.max(...values) };
      });
    });
    const totals = {
      ...Object.fromEntries(activities.map(({ name }, at) => [name, turns[at] ?? 0])),
      "Sign-ins": counted("signIns"),
      "Changes of a shared key": sumOf(hosts, (host) => host.log().split("the shared key has changed").length - 1),
      "Returns acknowledged to minions": accountant.acknowledged,
      "Returns found intact in the top's store": accountant.found,
      "Events acknowledged to minions": counted("eventsAcknowledged"),
      "Events seen on the top's bus": eventsSeen,
      "CPU of all hosts, % of a core": cpuPercent,
    };
    const warnings = await Promise.all(hosts.map(async (host) => [host.id, (await statusOf(host)).warnings]));
    const isFlat = (measure: Measure): boolean =>
      trends.every((each) => each.measure !== measure || each.growth <= (GROWTH_PERCENT_MAX / 100) * each.level);
    return {
      table: [
        ["After warm-up", "Median", "Range", "Growth along the trend"],
        ...trends.map(({ id, measure, level, min, max, growth }) => {
          return [`${id}: ${MEASURES[measure]}`, format(level), `${format(min)} to ${format(max)}`, format(growth)];
        }),
        ...Object.entries(totals).map(([name, total]) => [`In all: ${name}`, format(total)]),
      ],
      figures: {
        totals,
        trends,
        warnings: Object.fromEntries(warnings),
        samples: Object.fromEntries(hosts.map(({ id }, at) => [id, samples[at]])),
      },
      checks: {
        "Every acknowledged return was found intact in the top's store":
          accountant.found > 0 && accountant.found === accountant.acknowledged,
        "No return was announced twice on the top's bus": caller.bus.duplicates === 0,
        "Every acknowledged event was seen once on the top's bus":
          eventsSeen > 0 && eventsSeen === counted("eventsAcknowledged"),
        "No daemon logged an error": hosts.flatMap(errorsLogged).length === 0,
      },
      goals: Object.fromEntries(
        Object.entries(MEASURES).map(([measure, name]) => [
          `${name}: grows by at most ${GROWTH_PERCENT_MAX} % on every host`,
          isFlat(measure as Measure),
        ]),
      ),
    };
  },
};
