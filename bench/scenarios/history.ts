import { format, formatSpread, MIB, type Spread, spreadOf } from "../figures.ts";
import { wholeNumber } from "../flags.ts";
import { Past } from "../history/past.ts";
import { jobsPruned, type Site, startSite, timeRunner, timeStart } from "../history/site.ts";
import { progress, type Scenario } from "../scenario.ts";
import { errorsLogged, statusOf } from "../status.ts";
import { cpuMs, memoryMiB } from "../usage.ts";

const JOB_GAP_MS = 500;
/** Old returns age out this much faster than new ones come, so that pruning is sure to keep level. */
const AGEING_LEAD = 1.1;
/** What ages out before and after the samples, which the past must hold on top. */
const SPARE_SECONDS = 120;
/** The daemon prunes this often, so a count of what is gone can be this far behind. */
const PRUNE_SECONDS = 2;
const CPU_RATIO_MAX = 1.25;
const LOOK_UP_MS_MAX = 1000;
const ROLES = ["top", "relay"] as const;

interface Options {
  returns: number;
  jobs: number;
  minions: number;
  seconds: number;
  repeats: number;
}

/** Samples of each measure: first with stores that began empty, and then with full ones. */
class Measures {
  private readonly samples = new Map<string, [number[], number[]]>();

  add(name: string, side: number, value: number): void {
    this.samples.getOrInsert(name, [[], []])[side]?.push(value);
  }

  get all(): { name: string; empty: Spread; full: Spread }[] {
    return Array.from(this.samples, ([name, [empty, full]]) => ({
      name,
      empty: spreadOf(empty),
      full: spreadOf(full),
    }));
  }
}

/** The sites take turns at a steady pace, so whatever else the machine does falls on both. Gives the last jids. */
async function runJobs(sites: Site[], rounds: number): Promise<string[]> {
  const jids: string[] = [];
  for (let round = 0; round < rounds; round++) {
    for (const [side, site] of sites.entries()) {
      [jids[side]] = await Promise.all([site.runJob(), Bun.sleep(JOB_GAP_MS / sites.length)]);
    }
  }
  return jids;
}

async function sampleCpu(sites: Site[], rounds: number, minions: number, measures: Measures): Promise<string[]> {
  const meters = sites.flatMap((site, side) =>
    ROLES.map((role) => ({ side, role, host: site[role], before: cpuMs(site[role]) })),
  );
  const jids = await runJobs(sites, rounds);
  for (const { side, role, host, before } of meters) {
    measures.add(`CPU per return, ${role}, µs`, side, (1000 * (cpuMs(host) - before)) / (rounds * minions));
  }
  return jids;
}

export const history: Scenario<Options> = {
  summary: "CPU per return and job look-ups with millions of old returns being pruned, beside stores that began empty",
  flags: {
    returns: wholeNumber(10_000_000, "Old returns in the top's store, and in the relay's"),
    jobs: wholeNumber(10_000, "The jobs that they belong to"),
    minions: wholeNumber(1000, "Simulated minions, pinged twice a second"),
    seconds: wholeNumber(10, "The length of a sample of CPU"),
    repeats: wholeNumber(5, "Samples of each measure"),
  },
  async run({ returns, jobs, minions, seconds, repeats }) {
    await using stack = new AsyncDisposableStack();
    const returnsPerJob = Math.ceil(returns / jobs);
    const returnsPerSecond = (AGEING_LEAD * minions * 1000) / JOB_GAP_MS;
    const spareJobs = Math.ceil(((SPARE_SECONDS + seconds * repeats) * returnsPerSecond) / returnsPerJob);
    const past = new Past({ jobs: jobs + spareJobs, returnsPerJob, returnsPerSecond });
    const full = await startSite(stack, minions, past);
    const sites = [await startSite(stack, minions), full];
    const rounds = (1000 * seconds) / JOB_GAP_MS;
    const measures = new Measures();
    const countPruned = () => Promise.all(ROLES.map((role) => jobsPruned(full[role], past)));

    progress("warming up");
    const [firstJid = ""] = await runJobs(sites, rounds);
    const prunedBefore = await countPruned();
    let newJids: string[] = [];
    for (let sample = 1; sample <= repeats; sample++) {
      progress(`CPU, sample ${sample} of ${repeats}`);
      newJids = await sampleCpu(sites, rounds, minions, measures);
    }
    const prunedAfter = await countPruned();
    const arrived = repeats * rounds * minions;
    const pruned = prunedAfter.map((count, role) => (count - (prunedBefore[role] ?? 0)) * returnsPerJob);
    const left = prunedAfter.map((count) => (past.jids.length - count) * returnsPerJob);

    progress("look-ups");
    const oldJids = [firstJid, past.jids[spareJobs + (jobs >> 1)] ?? ""];
    let complete = true;
    for (let sample = 1; sample <= repeats; sample++) {
      for (const [side, { top }] of sites.entries()) {
        const [oldJid = "", newJid = ""] = [oldJids[side], newJids[side]];
        const lookUps: [name: string, args: string[], entriesMin: number][] = [
          ["of an old job", ["jobs.lookup_jid", oldJid], side === 0 ? minions : returnsPerJob],
          ["of a new job", ["jobs.lookup_jid", newJid], minions],
          ["of the newest 10,000", ["jobs.list_jobs"], side === 0 ? rounds : Math.min(jobs >> 1, 10_000)],
          ["since a time", ["jobs.list_jobs", `start_time=${newJid}`], 1],
        ];
        for (const [name, args, entriesMin] of lookUps) {
          const { ms, entries } = await timeRunner(top, args);
          measures.add(`\`${args[0]}\` ${name}, ms`, side, ms);
          complete &&= entries >= entriesMin;
        }
      }
    }

    progress("starts");
    for (const role of ROLES) {
      for (const [side, { [role]: host }] of sites.entries()) {
        measures.add(`Store, ${role}, MiB`, side, (await statusOf(host)).store.bytes / MIB);
        measures.add(`Peak RSS, ${role}, MiB`, side, memoryMiB(host).peak);
        for (let sample = 1; sample <= repeats; sample++)
          measures.add(`Start, ${role}, ms`, side, await timeStart(host));
      }
    }

    const { all } = measures;
    const named = (start: string) => all.filter(({ name }) => name.startsWith(start));
    const show = (spread: Spread) => (spread.samples.length > 1 ? formatSpread(spread) : format(spread.median));
    const table = [
      ["Median (range)", "Began empty", "Full"],
      ...all.map(({ name, empty, full }) => [name, show(empty), show(full)]),
      ["Returns that arrived during the samples", format(arrived), format(arrived)],
      ["Returns pruned meanwhile: top, relay", "", pruned.map(format).join(", ")],
      ["Old returns left after them: top, relay", "", left.map(format).join(", ")],
    ];
    const prunedMin = Math.max(1, arrived - PRUNE_SECONDS * returnsPerSecond - returnsPerJob);
    return {
      table,
      figures: { measures: all, arrived, pruned, left },
      checks: {
        "Pruning was under way in both full stores": pruned.every((count) => count >= prunedMin),
        "Every look-up printed all that it should": complete,
        "No daemon logged an error": sites.flatMap(({ top, relay }) => [top, relay].flatMap(errorsLogged)).length === 0,
      },
      goals: {
        "As many returns were pruned as arrived": pruned.every((count) => count >= arrived),
        [`The full stores held ${format(returns)} old returns throughout`]: left.every((count) => count >= returns),
        [`CPU per return is within ${CPU_RATIO_MAX} times that with empty stores`]: named("CPU").every(
          ({ empty, full }) => full.median <= CPU_RATIO_MAX * empty.median,
        ),
        [`Each look-up took under ${LOOK_UP_MS_MAX} ms`]: named("`jobs").every(
          ({ full }) => full.median < LOOK_UP_MS_MAX,
        ),
      },
    };
  },
};
