/** What a fleet does all day. Each activity goes round a fixed list, so that any two minutes bring the same load. */
import { network } from "../../src/io/network.ts";
import { describeOutcome, printedJson, succeeded } from "../../test/support/command.ts";
import type { Caller } from "../caller.ts";
import { cutFor } from "../faults.ts";
import { filler } from "../swarm/functions.ts";
import type { Fleet } from "./fleet.ts";

export const EVENT_TAG = "soak/";
export const LONG_JOB_SECONDS = 8;

const EVENTS_AT_ONCE = 10;
const EVENT_BYTES = [100, 1000, 1000, 10_000];
const READERS_AT_ONCE = 3;
const READER_STAY_MS = 2000;
const CUT_MS = { frozen: 500, closed: 1000 };

export interface Activity {
  name: string;
  /** From one start to the next, on average. */
  gapMs: number;
  run(turn: number): Promise<unknown>;
}

const inTurn = <Item>(items: readonly Item[], turn: number): Item => items[turn % items.length] as Item;

/** `swarm.sign BYTES SECONDS` answers within that time. */
function jobsOf({ steady }: Fleet): ((turn: number) => Parameters<Caller["publish"]>)[] {
  const ids = steady.flatMap((swarm) => swarm.ids);
  const few = (turn: number, count: number) => Array.from({ length: count }, (_, at) => inTurn(ids, turn + 7 * at));
  return [
    () => ["*", "test.ping"],
    (turn) => [few(turn, 1), "test.ping"],
    () => ["*-relay0-*", "swarm.sign", [300, 1]],
    (turn) => [few(turn, 5), "swarm.sign", [46_000]],
    () => ["*-*1", "swarm.sign", [3000, LONG_JOB_SECONDS]],
    (turn) => [[...few(turn, 2), "absent-relay0-0"], "test.echo", [filler(2000)]],
    () => ["roaming-*", "swarm.sign", [100, 2]],
    (turn) => [few(turn, 1), "swarm.sign", [inTurn([10_000, 300_000, 10_000, 1_500_000, 10_000], turn)]],
  ];
}

function commandsOf({ top, steady: [own] }: Fleet): (() => Promise<unknown>)[] {
  async function exec(args: string[], mustAnswer: readonly string[] = []): Promise<void> {
    const outcome = await top.exec(["--out=json", ...args]);
    const printed = printedJson(outcome);
    if (!mustAnswer.every((id) => printed[id] === true)) throw new Error(`Returns lack: ${describeOutcome(outcome)}`);
  }
  return [
    () => exec(["*", "test.ping"]),
    () => top.runner(["jobs.list_jobs"]).then(succeeded),
    // Any minion but the top's own may be cut off just now.
    () => exec(["-t", "60", "steady-*", "test.sleep", "2"], own?.ids),
    () => top.brine("tree").then(succeeded),
  ];
}

async function visitAsReader(path: string, reads: boolean): Promise<void> {
  const { pipe } = await network.connect({ path }, (pipe) => ({ pipe, data() {}, drain() {}, closed() {} }));
  if (!reads) pipe.pause();
  await Bun.sleep(READER_STAY_MS);
  pipe.close();
}

export function activitiesOf(fleet: Fleet, caller: Caller): Activity[] {
  const [jobs, commands] = [jobsOf(fleet), commandsOf(fleet)];
  const hosts = [fleet.top, ...fleet.relays.map(({ host }) => host)];
  const minions = fleet.steady.flatMap((swarm) => swarm.minions);
  // No two tags are the same, so that anything kept by tag would show.
  const fire = (count: number) =>
    inTurn(minions, count).fire({ tag: EVENT_TAG + count, data: { filler: filler(inTurn(EVENT_BYTES, count)) } });
  const atOnce = (count: number, turn: number, run: (number: number) => Promise<unknown>) =>
    Promise.all(Array.from({ length: count }, (_, at) => run(turn * count + at)));
  const visit = (count: number) => visitAsReader(inTurn(hosts, count >> 1).eventSocket, count % 2 === 0);
  const cut = (among: Pick<Fleet["roaming"][number], "link">[]) => (turn: number) =>
    cutFor([inTurn(among, turn).link], CUT_MS.frozen, CUT_MS.closed);
  return [
    { name: "Jobs published", gapMs: 250, run: (turn) => caller.publish(...inTurn(jobs, turn)(turn)) },
    { name: "Commands", gapMs: 7500, run: (turn) => inTurn(commands, turn)() },
    { name: `Bursts of ${EVENTS_AT_ONCE} events`, gapMs: 200, run: (turn) => atOnce(EVENTS_AT_ONCE, turn, fire) },
    {
      name: `Visits of ${READERS_AT_ONCE} event readers`,
      gapMs: 3000,
      run: (turn) => atOnce(READERS_AT_ONCE, turn, visit),
    },
    { name: "Cuts of roaming minions", gapMs: 6000, run: cut(fleet.roaming) },
    { name: "Cuts of a relay's uplink", gapMs: 20_000, run: cut(fleet.relays) },
  ];
}
