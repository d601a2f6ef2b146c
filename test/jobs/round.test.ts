import { afterEach, expect, test } from "bun:test";
import type { Context } from "../../src/flow/context.ts";
import { Gate } from "../../src/flow/gate.ts";
import { Round, type RoundParts } from "../../src/jobs/inquiry/round.ts";
import { Tally } from "../../src/jobs/tally.ts";
import { decodeForecast, encodeForecast, type ForecastParts } from "../../src/link/forecast.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { ALL, job, minions } from "../store/samples.ts";
import { Site } from "../store/site.ts";
import { sqliteSite } from "../store/sqlite-site.ts";

afterEach(Site.closeAll);

const CHECK = pack({ fun: "match.grain", arg: ["role:web"] });
const FIND = "saltutil.find_job";
const CACHED = "saltutil.find_cached_job";
const DONE = { fun: "cmd.run", fun_args: ["mine", {}], return: "done" };

/** By minion and function. A list is given out one answer at a time, and what is not there is never answered. */
type Script = Record<string, Record<string, unknown[]>>;

async function inquire(forecast: Partial<ForecastParts>, script: Script, swept: string[] = []) {
  const store = await sqliteSite().site.open();
  await store.addPublish(
    job("1", {
      load: pack({ fun: "cmd.run", arg: ["mine", { __kwarg__: true }] }),
      forecast: encodeForecast({ relay: "", watcher: "", ...forecast }),
    }),
  );
  const asked: string[] = [];
  async function ask(ids: string[], call: Buffer) {
    asked.push(...ids);
    const fun = new Fields(call, "a call").needText("fun");
    const answering = ids.filter((id) => script[id]?.[fun]?.length);
    return new Map(answering.map((id) => [id, new Fields(pack({ return: script[id]?.[fun]?.shift() }), "a return")]));
  }
  const presence = { warming: false, ofMinion: (id: string) => ({ state: id === "gone" ? "down" : "up" }) };
  const parts = { store, results: store, keys: { has: (id: string) => id !== "lower" }, presence, watcher: "" };
  const pause = { during: async (): Promise<unknown> => undefined };
  const clock = {
    steady: () => performance.now(),
    after: (_ms: number, run: () => void) => clearer(setImmediate(() => pause.during().then(run))),
  };
  const round = new Round(
    { io: { clock }, life: {} } as unknown as Context,
    {
      ...parts,
      reading: new Gate(1),
      mayAsk: (id: string) => id !== "overasked",
      probes: { ask, sweep: async () => swept },
    } as unknown as RoundParts,
    "1",
    { pauseMs: 1000, gatherMs: 1000 },
  );
  async function standing() {
    const tally = new Tally();
    for (const body of await store.forecastsOf("1")) tally.addForecast(decodeForecast(body));
    const returned = minions(await store.returnsOf("1", "", ALL)) as string[];
    for (const id of returned) tally.addReturn(id);
    return { returned, ...Object.fromEntries([...tally.pending()].map(([id, { reason }]) => [id, reason])) };
  }
  return { round, standing, store, asked, pause };
}

const clearer = (immediate: NodeJS.Immediate) => () => clearImmediate(immediate);

test("each late minion ends up running, returned, or absent for its own reason", async () => {
  const script: Script = {
    busy: { [FIND]: [{ jid: "1" }] },
    starting: { [FIND]: [{}, { jid: "1" }] },
    caching: { [FIND]: [{}, {}], [CACHED]: [DONE] },
    forgetful: { [FIND]: [{}, {}], [CACHED]: ["no cache"] },
    shared: { [FIND]: [{}, {}], [CACHED]: [{ ...DONE, fun_args: ["another master's"] }] },
    newcomer: { [FIND]: [{}, {}], [CACHED]: [null] },
  };
  const expected = [...Object.keys(script), "mute", "gone", "lower"];
  const { round, standing } = await inquire({ minions: expected, unseen: ["newcomer"] }, script);
  expect(await round.askLate(new Set())).toEqual({ open: true, missing: ["mute", "gone", "lower"] });
  expect(await standing()).toEqual({
    returned: ["caching"],
    busy: "running",
    starting: "running",
    forgetful: "lost",
    shared: "lost",
    newcomer: "missed",
    mute: "silent",
    gone: "disconnected",
    lower: "unknown",
  });
});

test("a minion that was given up is asked again only when it is back", async () => {
  const script: Script = {};
  const { round, standing } = await inquire({ minions: ["mute"] }, script);
  await round.askLate(new Set());
  script.mute = { [FIND]: [{}, {}], [CACHED]: [DONE] };
  expect(await round.askLate(new Set())).toEqual({ open: false, missing: ["mute"] });
  expect(await round.askLate(new Set(["mute"]))).toEqual({ open: false, missing: [] });
  expect(await standing()).toEqual({ returned: ["mute"] });
});

test("a minion that has had enough questions is not asked, and its caller is told to wait on", async () => {
  const { round, standing, store } = await inquire({ minions: ["overasked"] }, {});
  expect(await round.askLate(new Set())).toEqual({ open: true, missing: [] });
  expect(await standing()).toEqual({ returned: [], overasked: "running" });
  expect((await store.forecastsOf("1")).map(decodeForecast).at(-1)).toMatchObject({ notice: true, lease_ms: 2500 });
});

test("minions whose data is stale are found, whether they are asked one by one or called upon", async () => {
  const forecast = { minions: ["web"], untold: ["new"], unlikely: ["stale", "db"], check: CHECK, sweep: pack({}) };
  const script = { new: { "match.grain": [false] }, stale: { "match.grain": [true] }, db: { "match.grain": [false] } };
  const { round, standing } = await inquire(forecast, script, ["web", "hidden", "lower"]);
  await round.resolveDoubts();
  expect(await standing()).toEqual({ returned: [], web: "running", stale: "running", hidden: "running" });
});

test("a crowd that keeps returning is left alone, and only those that stay late are asked", async () => {
  const crowd = Array.from({ length: 500 }, (_, index) => `m${index}`);
  const { round, store, asked, pause } = await inquire({ minions: crowd }, {});
  const waves = [crowd.slice(0, 200), crowd.slice(200, 350), crowd.slice(350, 355), crowd.slice(355)];
  pause.during = () => store.addReturns((waves.shift() ?? []).map((minion) => ({ jid: "1", minion, body: pack({}) })));
  await round.askLate(new Set());
  expect(asked).toEqual(crowd.slice(355));
  const notices = (await store.forecastsOf("1")).map(decodeForecast).filter(({ notice }) => notice);
  expect(notices.map(({ absent }) => absent.length)).toEqual([0, 0, 0, 145]);
});
