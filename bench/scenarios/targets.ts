/** Matches each type of target against a large fleet whose data is in a real store, and watches the event loop. */
import { join } from "node:path";
import { MinionData } from "../../src/fleet/minion-data.ts";
import { Sparing } from "../../src/fleet/sparing.ts";
import { Matcher } from "../../src/fleet/targets/matcher.ts";
import { checkTarget, expandNodegroups, TargetError, targetOf } from "../../src/fleet/targets/target.ts";
import { closeContext, openContext } from "../../src/flow/context.ts";
import { system } from "../../src/io/system.ts";
import { openSqliteStore, startStoreThread } from "../../src/store/sqlite/open.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { RecordedLog } from "../../test/observe/recorded-log.ts";
import { scratchFolder } from "../../test/support/scratch.ts";
import { format, formatSpread, MIB, spreadOf } from "../figures.ts";
import { wholeNumber } from "../flags.ts";
import { progress, type Scenario } from "../scenario.ts";

/** The longest are where a huge target is read, which is not sliced. */
const STALL_MS_MAX = 50;
const NOTES_AT_ONCE = 200;
const NODEGROUPS = { debian: "G@os:Debian", front: "N@debian and web*" };
/** Makes a minion's grains as large as a real one's, about 3 KB. */
const FILLER = Object.fromEntries(Array.from({ length: 80 }, (_, index) => [`grain_${index}`, "x".repeat(25)]));

/** `matches` is told a minion's number. Without it the target must be refused. */
type Case = [name: string, type: string, tgt: unknown, matches?: (index: number) => boolean];

const idOf = (index: number): string => `${index % 2 ? "db" : "web"}-${index}.example.com`;
const isWeb = (index: number): boolean => index % 2 === 0;
const isDebian = (index: number): boolean => index % 3 === 0;

const grainsOf = (index: number) => ({
  ...FILLER,
  os: isDebian(index) ? "Debian" : "Rocky",
  ipv4: ["127.0.0.1", `10.${index % 4}.${(index >> 8) & 255}.${index & 255}`],
});

const casesFor = (ids: string[]): Case[] => [
  ["one id", "list", ids.slice(0, 1), (index) => index === 0],
  ["glob *", "glob", "*", () => true],
  ["glob", "glob", "*b-*0.example.*", (index) => index % 10 === 0],
  ["list of all", "list", ids, () => true],
  ["pcre", "pcre", "^(?!db)\\w+-\\d+\\.", isWeb],
  ["grain", "grain", "os:Debian", isDebian],
  ["grain_pcre", "grain_pcre", "os:(deb|ubu)", isDebian],
  ["grain under any key", "grain", "*:Debian", isDebian],
  ["pillar", "pillar", "role:web", isWeb],
  ["ipcidr", "ipcidr", "10.1.0.0/16", (index) => index % 4 === 1],
  ["compound", "compound", "B@east and web* and not G@os:Debian", (index) => isWeb(index) && !isDebian(index)],
  ["nodegroup", "nodegroup", "front", (index) => isWeb(index) && isDebian(index)],
  ["exponential pcre", "pcre", "(.*)*!"],
  ["polynomial pcre", "pcre", ".*.*.*.*!"],
  ["glob of 30,000 characters", "glob", "*?".repeat(15_000), () => false],
  ["compound of 8,000 words", "compound", `${"*!* or ".repeat(4000)}x`],
];

const msOf = ({ user, system }: NodeJS.CpuUsage): number => (user + system) / 1000;

/** A stall is the loop's own processor time between two ticks of a timer, so that a busy machine adds nothing. */
async function watched<Result>(work: () => Promise<Result>) {
  const [start, cpuStart] = [performance.now(), process.cpuUsage()];
  let [last, stallMs] = [msOf(process.threadCpuUsage()), 0];
  const tick = (): void => {
    const now = msOf(process.threadCpuUsage());
    [last, stallMs] = [now, Math.max(stallMs, now - last)];
  };
  const timer = setInterval(tick, 1);
  const result = await work().finally(() => clearInterval(timer));
  tick();
  return { result, ms: performance.now() - start, cpuMs: msOf(process.cpuUsage(cpuStart)), stallMs };
}

export const targets: Scenario<{ minions: number; runs: number }> = {
  summary: "Time and the longest stall of the event loop, for each type of target",
  flags: { minions: wholeNumber(50_000, "Known minions"), runs: wholeNumber(5, "Runs of each target") },

  async run({ minions, runs }) {
    const cachedir = scratchFolder();
    const context = openContext(system, new RecordedLog(), { memory: 256 * MIB, stall_seconds: 60 });
    const limits = { bytesMax: 4096 * MIB, outboxBytesMax: MIB, keepMs: 0, keepDelivered: true, upstreams: [] };
    const store = await openSqliteStore(context, { ...limits, path: join(cachedir, "store.db") }, startStoreThread);
    const ids = Array.from({ length: minions }, (_, index) => idOf(index));
    const numbers = new Map(ids.map((id, index) => [id, index]));
    const keys = { path: ["east"], has: (id: string) => numbers.has(id), ids: () => numbers.keys(), onRevoked() {} };
    const settings = { cachedir, minion_data_cache: true, minion_data_cache_events: false };
    const data = await MinionData.open(context, settings, { store, keys, sparing: new Sparing(), bus: { fire() {} } });
    const matcher = new Matcher(context, data);

    progress("storing the minions' data");
    const note = (id: string, index: number) =>
      data.note(id, new Fields(pack({ grains: grainsOf(index) }), "a request"), pack({ role: id.split("-")[0] }));
    for (let from = 0; from < minions; from += NOTES_AT_ONCE) {
      await Promise.all(ids.slice(from, from + NOTES_AT_ONCE).map((id, offset) => note(id, from + offset)));
    }

    async function count(job: Fields): Promise<number | "refused"> {
      try {
        const expanded = expandNodegroups(job, NODEGROUPS);
        checkTarget(expanded);
        const { sure, likely } = await matcher.withData(targetOf(expanded), keys);
        return sure.length + likely.length;
      } catch (error) {
        if (error instanceof TargetError) return "refused";
        throw error;
      }
    }

    const rows = [];
    for (const [name, tgt_type, tgt, matches] of casesFor(ids)) {
      progress(name);
      const job = new Fields(pack({ tgt, tgt_type }), "a job");
      const samples: Awaited<ReturnType<typeof watched>>[] = [];
      for (let run = 0; run < runs; run++) samples.push(await watched(() => count(job)));
      const expected = matches ? ids.filter((_, index) => matches(index)).length : "refused";
      const spread = (of: "ms" | "cpuMs" | "stallMs") => spreadOf(samples.map((sample) => sample[of]));
      const right = samples.every(({ result }) => result === expected);
      rows.push({ name, expected, right, ms: spread("ms"), cpuMs: spread("cpuMs"), stallMs: spread("stallMs") });
    }
    await context.life.end();
    await store.close();
    closeContext(context);

    const cells = rows.map(({ name, expected, ms, cpuMs, stallMs }) => {
      const matched = typeof expected === "number" ? format(expected) : expected;
      return [name, matched, format(ms.median), format(cpuMs.median), formatSpread(stallMs)];
    });
    return {
      table: [["Target", "Matched", "Time, ms", "CPU, ms", "Longest stall, ms"], ...cells],
      figures: { rows },
      checks: { "each target matched the right number, or was refused": rows.every(({ right }) => right) },
      goals: {
        [`no median stall reached ${STALL_MS_MAX} ms`]: rows.every(({ stallMs }) => stallMs.median < STALL_MS_MAX),
      },
    };
  },
};
