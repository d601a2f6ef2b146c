import { expect, test } from "bun:test";
import { join } from "node:path";
import { Packr } from "msgpackr";
import { Bus } from "../../src/flow/bus.ts";
import { files } from "../../src/io/files.ts";
import { absence } from "../../src/jobs/absence.ts";
import { Results } from "../../src/jobs/results.ts";
import type { Brief } from "../../src/jobs/stock-top/briefs.ts";
import { Escort, type EscortParts } from "../../src/jobs/stock-top/escort.ts";
import { type SavedEscort, SavedTop } from "../../src/jobs/stock-top/handed-over.ts";
import { type LastWord, lastWord, type Standing } from "../../src/jobs/stock-top/last-word.ts";
import { type Whereabouts, whereIsNamesake } from "../../src/jobs/stock-top/namesake.ts";
import { timeoutMsOf } from "../../src/jobs/stock-top/questions.ts";
import { announcement, dismissal, hold } from "../../src/jobs/stock-top/remarks.ts";
import { StockTop } from "../../src/jobs/stock-top/stock-top.ts";
import { encodeForecast, type ForecastParts, forecastOf } from "../../src/link/forecast.ts";
import type { Remark } from "../../src/link/up/spokesman.ts";
import type { Store } from "../../src/store/store.ts";
import { Fields } from "../../src/wire/fields.ts";
import { unpack } from "../../src/wire/msgpack.ts";
import { settled } from "../flow/manual-clock.ts";
import { rig } from "../flow/rig.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";

/** As a handover packs, which leaves undefined fields out. */
const pack = (value: unknown): Buffer =>
  new Packr({ useRecords: false, skipValues: [undefined] } as object).pack(value);

/** A relay whose store takes everything, below a master that listens when the test says so. */
function relayBelowTop(memory?: number) {
  const { context, clock } = rig(memory);
  const takeAll = async (entries: unknown[]) => entries.map(() => "stored");
  const store = { addReturns: takeAll, addForecasts: takeAll } as unknown as Store;
  const results = new Results(context, store, new Bus(context, 1_000_000));
  const top = new StockTop(context, "relay", () => {});
  const parts: EscortParts = {
    store,
    results,
    relay: "relay",
    timers: { timeout: 5, gather_job_timeout: 10, syndic_wait: 5 },
    source: {
      follow: async () => null,
      explain: async () => ({ below: true, since: null, minions: ["mapped"], whole: true, owed: false }),
    },
    whereIsNamesake: async () => "nowhere",
  };
  return {
    top,
    context,
    publish(forecast: Partial<ForecastParts>, brief: Partial<Brief> = {}): Escort {
      const { jid = "1" } = brief;
      const job = { master: "top", jid, localJid: jid, target: "t", startedAt: clock.steady(), timeoutMs: 5000 };
      const whole: Brief = { ...job, fun: "cmd.run", listed: false, match: "sure", ...brief };
      const first = forecastOf({ relay: "relay", target: "t", lease_ms: 600_000, ...forecast });
      const escort = new Escort(context, parts, top, whole, { forecast: first });
      top.escorts.add(escort);
      return escort;
    },
    /** The next program, with a store that holds these forecasts and the returns of all but `unreturned`. */
    takeOver(last: StockTop, forecasts: ForecastParts[], unreturned: string[]): Escort {
      const { escorts, remarks } = SavedTop.parse(unpack(pack(last.save())));
      const bodies = forecasts.map((each) => encodeForecast(forecastOf({ target: "t", lease_ms: 600_000, ...each })));
      Object.assign(store, { forecastsOf: async () => bodies, unreturned: async () => unreturned });
      const [saved] = escorts as [SavedEscort];
      const escort = new Escort(context, parts, top, saved.brief, { saved });
      top.restore(remarks);
      top.escorts.add(escort);
      return escort;
    },
    forecast: (forecast: ForecastParts) =>
      results.addForecasts([{ jid: "1", body: encodeForecast({ target: "t", ...forecast }) }]),
    returned: (minion: string) => results.addReturns([{ jid: "1", minion, body: Buffer.alloc(0) }]),
    async said(afterMs = 0): Promise<Remark[]> {
      await settled();
      clock.pass(afterMs);
      await settled();
      const all: Remark[] = [];
      while (await top.speak(async (remarks) => all.push(...remarks)));
      return all;
    },
    async deliver(): Promise<void> {
      await settled();
      top.delivered(top.mark());
    },
  };
}

const listing = (minions: string[], missing: string[] = []) => ({ tag: "syndic/relay/1", data: { minions, missing } });

test("the first list waits for the deepest relay, and the job's returns wait for the list", async () => {
  const { top, publish, forecast, said } = relayBelowTop();
  publish({ minions: ["near"], relays: ["rack"] });
  let announced = false;
  void top.announced(["1"]).then(() => (announced = true));
  await forecast({ relay: "rack", relays: ["shelf"] });
  expect([await said(), announced]).toEqual([[], false]);
  await forecast({ relay: "shelf", minions: ["far", "dead"], absent: [["dead", absence("away")]] });
  expect([await said(), announced]).toEqual([[listing(["near", "far"], ["dead"])], true]);
});

test("the map stands in for a relay that is late", async () => {
  const { publish, said } = relayBelowTop();
  publish({ minions: ["near"], relays: ["rack"] });
  expect(await said(500)).toEqual([listing(["near", "mapped"])]);
});

test("a ping never calls a minion missing, and a silent one does not make the relay look down", async () => {
  const { publish, said, deliver } = relayBelowTop();
  publish({ minions: ["silent", "dead"], absent: [["dead", absence("away")]] }, { fun: "test.ping" });
  expect(await said(2900)).toEqual([listing(["silent", "dead"])]);
  await deliver();
  expect(await said()).toMatchObject([{ tag: "salt/job/1/ret/relay", data: { return: true } }]);
});

test("the relay says that a job is running until the master has its last return, and only then speaks", async () => {
  const { top, publish, returned, said, deliver } = relayBelowTop();
  const escort = publish({ minions: ["near"] });
  await said();
  const before = top.mark();
  await returned("near");
  await settled();
  top.delivered(before);
  escort.asked({ jid: "2", about: "1", ids: ["relay"] }, 10_000);
  expect(await said()).toMatchObject([{ tag: "salt/job/2/ret/relay", data: { return: { jid: "1" }, retcode: 0 } }]);
  await deliver();
  const [word, ...rest] = await said();
  expect(word?.data).toEqual({ id: "relay", jid: "1", fun: "cmd.run", out: "nested", return: expect.any(Object) });
  expect([rest, top.follows("1")]).toEqual([[], false]);
});

test("a job that no command asks after is let go, and with it the return of the host's minion", async () => {
  const { top, publish, returned, said } = relayBelowTop();
  publish({ minions: ["relay", "slow"] });
  await returned("relay");
  await said(24_000);
  expect([top.defers("1", "relay"), top.defers("1", "slow"), top.takeRecall()]).toEqual([true, false, false]);
  await said(1000);
  expect([top.follows("1"), top.defers("1", "relay"), top.takeRecall()]).toEqual([false, false, true]);
});

test("a minion of the relay's host that is away is named, which the command would not do", async () => {
  const { publish, said, deliver } = relayBelowTop();
  publish({ minions: ["relay"], absent: [["relay", absence("away")]] });
  await deliver();
  expect((await said()).at(-1)?.data).toMatchObject({ id: "relay", out: "no_return", retcode: 1 });
});

test.each([
  ["jobs", 2001, 1, 512_000_000],
  ["ids", 4, 100, 1_000_000],
])("with too many %s the oldest job is let go, with a warning", async (_, jobs, ids, memory) => {
  const { top, context, publish, said } = relayBelowTop(memory);
  const minions = Array.from({ length: ids }, (_, index) => `m${index}`);
  for (let jid = 1; jid <= jobs; jid++) publish({ minions }, { jid: String(jid) });
  await said();
  expect([top.follows("1"), top.escorts.all.size]).toEqual([false, jobs - 1]);
  expect(JSON.stringify([...context.warnings.totals])).toContain("too many are open");
});

test("a long list is cut into events that no master trims", () => {
  const ids = Array.from({ length: 4500 }, (_, index) => String(index).padEnd(255, "x"));
  const remarks = announcement("tag", ids, ["dead"]);
  expect(remarks.flatMap(({ data }) => data.minions)).toEqual(ids);
  for (const { data } of remarks) expect(JSON.stringify(data).length).toBeLessThan(1_048_576);
});

test.each<[Partial<Standing>, LastWord]>([
  [{}, "not run"],
  [{ match: "untold" }, "not run"],
  [{ listed: true }, "not run"],
  [{ match: "no" }, "nothing"],
  [{ match: "no", held: true }, "not run, if asked"],
  [{ match: "no", held: true, listed: true }, "dismissal, if asked"],
  [{ match: "no", allAway: true }, "not run"],
  [{ match: "no", allAway: true, listed: true }, "nothing"],
  [{ namesake: "answers", held: true }, "nothing"],
  [{ namesake: "absent" }, "absent"],
  [{ fun: "test.version" }, "dismissal, if asked"],
  [{ fun: "test.ping" }, "pong"],
  [{ fun: "test.ping", namesake: "absent" }, "nothing"],
  [{ fun: "test.ping", namesake: "unmatched", match: "untold" }, "dismissal, if asked"],
  [{ fun: "test.ping", match: "no", held: true }, "dismissal, if asked"],
])("the last word for %j is %p", (standing, word) => {
  const usual = {
    fun: "cmd.run",
    listed: false,
    match: "sure",
    namesake: "none",
    held: false,
    allAway: false,
  } as const;
  expect(lastWord({ ...usual, ...standing })).toBe(word);
});

test.each<[Record<string, string>, accepted: boolean, Whereabouts]>([
  [{}, false, "nowhere"],
  [{}, true, "below"],
  [{ "minion_master.pub": "own key" }, true, "below"],
  [{ "minion_master.pub": "top key" }, true, "elsewhere"],
  [{ "minion_master.pub": "own key" }, false, "elsewhere"],
  [{ "minion.pid": "1" }, false, "elsewhere"],
  [{ "minion_master.pub/unreadable": "" }, true, "elsewhere"],
])("with the files %j, and its key accepted here: %p, the host's minion is %s", async (present, accepted, where) => {
  const folder = scratchFolder();
  writeFiles(folder, { "master.pub": "own key\n", ...present });
  const host = { id: "relay", minionPki: folder, masterPki: folder, pidfile: join(folder, "minion.pid") };
  const fleet = { keys: { has: () => accepted }, subtree: { branches: () => new Map() } };
  expect(await whereIsNamesake(files, host, fleet)).toBe(where);
});

test("after a restart in place, only what was not said is said, and the last question is answered", async () => {
  const [last, next] = [relayBelowTop(), relayBelowTop()];
  const escort = last.publish({ minions: ["web"] }, { listed: true, match: "no" });
  expect(await last.said(3000)).toEqual([listing(["web"]), hold("1", "relay")]);
  escort.asked({ jid: "2", about: "1", ids: ["relay"] }, 10_000);

  await next.said(3000);
  next.takeOver(
    last.top,
    [
      { relay: "relay", minions: ["web"] },
      { relay: "rack", minions: ["new"] },
    ],
    ["web", "new"],
  );
  expect(await next.said(1000)).toEqual([...(await last.said()), listing(["new"])]);
  await Promise.all(["web", "new"].map(next.returned));
  await next.deliver();
  expect(await next.said()).toEqual([dismissal("2", "relay")]);
});

test("a restart in place gives a silent minion no more time", async () => {
  const [last, next] = [relayBelowTop(), relayBelowTop()];
  const forecast: ForecastParts = { relay: "relay", minions: ["web"], absent: [["web", absence("silent")]] };
  last.publish(forecast);
  await Promise.all([last.said(14_000), next.said(14_000)]);
  next.takeOver(last.top, [forecast], ["web"]);
  await next.deliver();
  expect(await next.said(1000)).toEqual([]);
  await next.deliver();
  expect(await next.said()).toMatchObject([{ tag: "salt/job/1/ret/relay" }]);
});

const briefFor = (to: number) => ({
  timeoutMs: timeoutMsOf(new Fields(pack({ to }), "a job"), 5),
  match: "no" as const,
});

test.each([
  [29, []],
  [30, [hold("1", "relay")]],
  [31, []],
])("with a timeout of %d s the hold is early only if that may be publish_timeout", async (to, early) => {
  const { publish, said } = relayBelowTop();
  publish({ minions: ["web"] }, briefFor(to));
  expect(await said(3000)).toEqual([listing(["web"]), ...early]);
});

test("a command that does wait for 30 s is still answered when it first asks", async () => {
  const { top, publish, said } = relayBelowTop();
  publish({ minions: ["web"] }, briefFor(30));
  await said(30_000);
  for (const escort of top.escorts.of("1")) escort.asked({ jid: "2", about: "1", ids: ["relay"] }, 10_000);
  expect(await said()).toMatchObject([{ tag: "salt/job/2/ret/relay", data: { return: { jid: "1" } } }]);
});
