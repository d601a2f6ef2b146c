/** Promises 2 and 4 on the event sockets: nothing comes twice, and whatever is missing was counted or met a crash. */
import type { Burst, Reading } from "../evidence.ts";
import type { Mishaps } from "../faults.ts";
import type { Fleet } from "../fleet.ts";
import { ancestorsOf } from "../topology.ts";
import type { Disks } from "./disks.ts";

const NOT_FORWARDED = [
  "shed events that were to be forwarded",
  "did not forward events from a sender that is over brine.forward_events.per_second",
];
/** A reader is connected a moment before the master has accepted it. */
const ACCEPT_MS = 10;

/** What the witnesses of one master saw. */
class Bus {
  readonly readings: Reading[];
  readonly seen = new Map<string, Reading>();
  /** What they were told that they had missed. */
  readonly dropped: number;
  repeated = false;

  constructor(
    { evidence }: Fleet,
    /** Whether a name may be seen again. */
    repeats: (name: string) => boolean,
    private readonly mishaps: Mishaps,
    private readonly master: string,
  ) {
    this.readings = evidence.readings.filter((reading) => reading.witness && reading.master === master);
    this.dropped = this.readings.reduce((sum, { dropped }) => sum + dropped, 0);
    for (const reading of this.readings) {
      for (const name of reading.seen) {
        if (!this.seen.has(name)) this.seen.set(name, reading);
        else if (repeats(name)) this.repeated = true;
        else evidence.breach("once", `the readers on ${master} saw ${name} twice`);
      }
    }
  }

  /** Those of `tags`, which keep their order and began at `sinceMs`, that a witness was there for and did not see. */
  missed(tags: string[], sinceMs: number): string[] {
    // A commit that took effect but was reported as failed hides its announcements, as a crash would.
    if (this.mishaps.misreports.some(({ host, toMs }) => host === this.master && toMs >= sinceMs)) return [];
    const atStart = this.readings.findLast(({ openedAtMs }) => openedAtMs + ACCEPT_MS < sinceMs);
    const readingOf = (tag: string | undefined) => this.seen.get(tag ?? "");
    return tags.filter((tag, index) => {
      if (this.seen.has(tag)) return false;
      const before = readingOf(tags.slice(0, index).findLast(readingOf)) ?? atStart;
      const after = readingOf(tags.slice(index).find(readingOf)) ?? this.readings.at(-1);
      return before === after;
    });
  }
}

/** Call while every witness is connected, and nothing is on its way. */
export function judgeEvents(fleet: Fleet, disks: Disks, mishaps: Mishaps): void {
  const { evidence, topology } = fleet;
  // Events go to a stock master at least once. A return that was stored again is for the judge of returns.
  const repeatsOn = (master: string) => (name: string) =>
    name.startsWith("sim/") ? master === fleet.plan.stockTop : disks.of(master).returns.get(name)?.[1] !== undefined;
  const buses = new Map(fleet.masters.map(({ name }) => [name, new Bus(fleet, repeatsOn(name), mishaps, name)]));
  const account = (missing: string[], counted: number, where: string): void => {
    evidence.count("judged: missing events that had to be counted", missing.length);
    if (missing.length <= counted) return;
    evidence.breach("counted", `${missing.length} went missing ${where}, such as ${missing[0]}; ${counted} counted`);
  };

  for (const [master, bus] of buses) {
    evidence.count("judged: events seen", bus.seen.size);
    const own = evidence.bursts.filter(({ origin }) => origin === master);
    const stored = [...evidence.executions].filter(([name]) => disks.of(master).returns.has(name));
    const unannounced = [
      ...own.flatMap(({ tags, writtenAtMs }) => bus.missed(tags, writtenAtMs)),
      ...stored.flatMap(([name, { startedAtMs }]) => bus.missed([name], startedAtMs)),
    ];
    account(unannounced, bus.dropped, `on the bus of ${master}`);

    const passing = evidence.bursts.filter(({ origin }) => [origin, ...ancestorsOf(topology, origin)].includes(master));
    const safe = passing.filter((burst) => !lostInCrash(fleet, master, burst));
    for (const above of topology[master] ?? []) {
      const upper = buses.get(above) as Bus;
      const missing = safe.flatMap(({ tags, writtenAtMs }) => upper.missed(tags, writtenAtMs));
      const counted = fleet.daemon(master).counted(...NOT_FORWARDED) + upper.dropped;
      account(
        missing.filter((tag) => bus.seen.has(tag)),
        counted,
        `between ${master} and ${above}`,
      );
    }

    const stalled = evidence.readings.filter((each) => each.master === master && !each.witness);
    for (const { seen, dropped } of bus.repeated ? [] : stalled) {
      const all = bus.seen.get(seen[0] ?? "")?.seen ?? [];
      const passed = all.slice(all.indexOf(seen[0] ?? ""), all.indexOf(seen.at(-1) ?? "") + 1);
      const got = new Set(seen);
      if (got.size < seen.length) evidence.breach("once", `a stalled reader on ${master} saw an event twice`);
      account(
        passed.filter((name) => !got.has(name)),
        dropped,
        `for a stalled reader on ${master}`,
      );
    }
  }
}

/** An event from this host is fired before it is on disk. One from below is on disk first. */
function lostInCrash(fleet: Fleet, master: string, { origin, writtenAtMs }: Burst): boolean {
  const taker = fleet.daemon(master).lifetimes.findLast(({ startedAtMs }) => startedAtMs <= writtenAtMs);
  return origin === master && taker !== undefined && taker.crashedSoonAfter(writtenAtMs);
}
