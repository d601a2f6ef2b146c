import { afterEach, expect, setDefaultTimeout, test } from "bun:test";
import { utimesSync } from "node:fs";
import { join } from "node:path";
import { type DataKind, MinionData } from "../../src/fleet/minion-data.ts";
import { Sparing } from "../../src/fleet/sparing.ts";
import { type Context, closeContext, openContext } from "../../src/flow/context.ts";
import { system } from "../../src/io/system.ts";
import { type Store, StoreError } from "../../src/store/store.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { RecordedLog } from "../observe/recorded-log.ts";
import { Site } from "../store/site.ts";
import { sqliteSite } from "../store/sqlite-site.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { until } from "../support/until.ts";

setDefaultTimeout(120_000);

const IDS = ["a", "b", "c", "d", "e"];
const contexts: Context[] = [];

afterEach(async () => {
  for (const context of contexts.splice(0)) await context.life.end().then(() => closeContext(context));
  await Site.closeAll();
});

const newStore = (): Promise<Store> => sqliteSite().site.open();

async function start(store: Store, { ids = IDS, cachedir = scratchFolder(), ...flags }: Record<string, unknown> = {}) {
  const log = new RecordedLog();
  const context = openContext(system, log, { memory: 1e8, stall_seconds: 10 });
  contexts.push(context);
  const accepted = new Map((ids as string[]).map((id) => [id, true]));
  const fired: [string, unknown][] = [];
  const watchers: ((id: string) => void)[] = [];
  const sparing = new Sparing();
  const settings = { cachedir: String(cachedir), minion_data_cache: true, minion_data_cache_events: true, ...flags };
  const data = await MinionData.open(context, settings, {
    store,
    sparing,
    keys: { has: (id) => accepted.has(id), ids: () => accepted.keys(), onRevoked: (each) => watchers.push(each) },
    bus: { fire: (tag, body) => fired.push([tag, unpack(body)]) },
  });
  return {
    log,
    fired,
    sparing,
    note: (id: string, grains: unknown) => data.note(id, new Fields(pack({ grains }), "a request"), pack({})),
    revoke(id: string): void {
      accepted.delete(id);
      for (const revoked of watchers) revoked(id);
    },
    async read(kind: DataKind, fields?: string[]) {
      const records = (await Array.fromAsync(data.read(kind, IDS, fields))).flat();
      return Object.fromEntries(records.map(([id, value]) => [id, unpack(value)]));
    },
  };
}

const untilStored = (store: Store, ids: string[]) =>
  until(`only ${ids} to have grains`, async () => {
    const records = await store.recordsAfter("grains", "", { items: 100, bytes: 1e6 });
    return records.map(([id]) => id).join() === ids.join();
  });

test("grains are kept under the id that signed in, with the pillar that it got", async () => {
  const master = await start(await newStore());
  await master.note("a", { id: "b", os: "X", cpus: 2 });
  await master.note("b", "no mapping");
  await master.note("stranger", {});
  expect(await master.read("grains")).toEqual({ a: { id: "a", os: "X", cpus: 2 } });
  expect(await master.read("grains", ["os"])).toEqual({ a: { os: "X" } });
  expect(await master.read("pillar")).toEqual({ a: {} });
  expect(master.fired).toEqual([["minion/refresh/a", { "Minion data cache refresh": "a" }]]);
});

test("grains that are too large leave none, rather than the old ones", async () => {
  const master = await start(await newStore(), { minion_data_cache_events: false });
  await master.note("a", { os: "X" });
  await master.note("a", { os: "Y".repeat(300_000) });
  expect(await master.read("grains")).toEqual({});
  expect(master.log.messages).toContain("a minion's grains or pillar are too large to keep");
  expect(master.fired).toEqual([]);
});

test.each([
  ["fails", () => Promise.reject(new StoreError("disk full"))],
  ["hangs", () => new Promise<void>(() => {})],
])("a store that %s holds no minion up", async (_, putRecords) => {
  const master = await start({ ...(await newStore()), putRecords });
  await master.note("a", { os: "X" });
  expect(master.log.messages).toContain("could not store a minion's grains");
});

test("data goes with its key, even while the master is down, unless it is spared", async () => {
  const store = await newStore();
  const master = await start(store);
  for (const id of IDS) await master.note(id, {});
  await master.sparing.during("c", { data: true, sharedKey: false }, async () => master.revoke("c"));
  master.revoke("a");
  await untilStored(store, ["b", "c", "d", "e"]);
  expect(Object.keys(await master.read("pillar"))).toEqual(["b", "c", "d", "e"]);
  await start(store, { ids: ["d", "e"] });
  await untilStored(store, ["c", "d", "e"]);
});

test("without minion_data_cache nothing is kept", async () => {
  const store = await newStore();
  await (await start(store)).note("a", {});
  const master = await start(store, { minion_data_cache: false });
  await master.note("b", {});
  expect([await master.read("grains"), master.fired]).toEqual([{}, []]);
  await untilStored(store, []);
});

test("Salt's cache is imported once, in both layouts, and a minion's own word beats it", async () => {
  const cachedir = scratchFolder();
  writeFiles(cachedir, {
    "minions/a/data.p": pack({ grains: { os: "old layout" }, pillar: { role: "db" } }),
    "minions/b/data.p": pack({ grains: { os: "before the upgrade" } }),
    "grains/b.p": pack({ os: "new layout" }),
    "pillar/b.p": pack({ role: "web" }),
    "grains/c.p": pack({ os: "stale" }),
    "grains/d.p": "damaged",
    "grains/deleted.p": pack({}),
  });
  utimesSync(join(cachedir, "minions/b/data.p"), 1, 1);
  const store = await newStore();
  const master = await start(store, { cachedir });
  await master.note("c", { os: "fresh" });
  await until("the import", () => master.log.messages.includes("imported Salt's minion data cache"));
  expect(await master.read("grains", ["os"])).toEqual({
    a: { os: "old layout" },
    b: { os: "new layout" },
    c: { os: "fresh" },
  });
  expect(await master.read("pillar")).toEqual({ a: { role: "db" }, b: { role: "web" }, c: {} });
  expect(master.log.messages).toContain("could not read Salt's cached data of a minion");
  await master.note("a", {});
  expect((await master.read("pillar")).a).toEqual({});

  writeFiles(cachedir, { "grains/e.p": pack({}) });
  await start(store, { cachedir, ids: ["b", "c", "d", "e"] });
  await untilStored(store, ["b", "c"]);
});
