import { afterEach, describe, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { MinionData } from "../../src/fleet/minion-data.ts";
import type { Kind } from "../../src/fleet/salt-data-cache.ts";
import { Sparing } from "../../src/fleet/sparing.ts";
import { type Context, closeContext, openContext } from "../../src/flow/context.ts";
import type { Files } from "../../src/io/io.ts";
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

async function start(store: Store, options: Record<string, unknown> = {}) {
  const { ids = IDS, cachedir = scratchFolder(), release, files, ...flags } = options;
  const log = new RecordedLog();
  const io = { ...system, files: { ...system.files, ...(files as Partial<Files>) } };
  const context = openContext(io, log, { memory: 1e8, stall_seconds: 10 });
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
  data.start(async () => release as number | undefined);
  return {
    data,
    stop: () => context.life.end(),
    setMine: (id: string, mine: unknown) => data.change("mine", id, () => ({ mine: mine ? pack(mine) : undefined })),
    log,
    fired,
    sparing,
    note: (id: string, grains: unknown) => data.note(id, new Fields(pack({ grains }), "a request"), pack({})),
    revoke(id: string): void {
      accepted.delete(id);
      for (const revoked of watchers) revoked(id);
    },
    async read(kind: Kind, fields?: string[]) {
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
  await master.data.caughtUp();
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

test("Salt's cache is imported in both layouts, and a minion's own word beats it", async () => {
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
});

const inFile = (...path: string[]): unknown => existsSync(join(...path)) && unpack(readFileSync(join(...path)));

/** As a stock master would, some time after Brine has stopped. */
function writeLater(cachedir: string, name: string, value: unknown, seconds = 60): void {
  writeFiles(cachedir, { [name]: pack(value) });
  utimesSync(join(cachedir, name), new Date(), new Date(Date.now() + seconds * 1000));
}

describe.each([
  [3007, "minions/a/mine.p", "minions/a/data.p", (grains: object) => ({ grains, pillar: {} })],
  [3008, "mine/a.p", "grains/a.p", (grains: object) => grains],
])("Salt's files, for %d", (release, mineFile, grainsFile, holding) => {
  async function prepared(options = {}) {
    const [store, cachedir] = [await newStore(), scratchFolder()];
    const restart = async (more = {}, on = store) => {
      const master = await start(on, { cachedir, release, ...options, ...more });
      await master.data.caughtUp();
      return master;
    };
    const master = await restart();
    await master.note("a", { os: "X" });
    await master.setMine("a", { ip: 1 });
    return { store, cachedir, master, restart };
  }

  test("have a mine value and its minion's grains by the time it is acknowledged, for the owner alone", async () => {
    const { cachedir } = await prepared();
    expect(inFile(cachedir, mineFile)).toEqual({ ip: 1 });
    expect(inFile(cachedir, grainsFile)).toEqual(holding({ os: "X", id: "a" }));
    for (const file of [mineFile, grainsFile]) expect(statSync(join(cachedir, file)).mode & 0o077).toBe(0);
  });

  test("are not written again for the same values, even after a restart", async () => {
    const { cachedir, master, restart } = await prepared();
    const inodes = () => [mineFile, grainsFile].map((file) => statSync(join(cachedir, file)).ino);
    const before = inodes();
    await master.stop();
    const next = await restart();
    await next.note("a", { os: "X" });
    await next.setMine("a", { ip: 1 });
    expect(inodes()).toEqual(before);
    expect(next.log.messages).toEqual([]);
  });

  test("have every minion's grains once the master has stopped", async () => {
    const { cachedir, master } = await prepared();
    await master.note("a", { os: "Y" });
    await master.stop();
    expect(inFile(cachedir, grainsFile)).toEqual(holding({ os: "Y", id: "a" }));
  });

  test("tell what stock Salt has changed or removed meanwhile", async () => {
    const { cachedir, master, restart } = await prepared();
    await master.stop();
    writeLater(cachedir, mineFile, { ip: 2 });
    writeLater(cachedir, grainsFile, holding({ os: "Z" }));
    const second = await restart();
    expect([await second.read("mine"), await second.read("grains", ["os"])]).toEqual([
      { a: { ip: 2 } },
      { a: { os: "Z" } },
    ]);
    await second.stop();
    rmSync(join(cachedir, mineFile));
    utimesSync(dirname(join(cachedir, mineFile)), new Date(), new Date(Date.now() + 120_000));
    expect(await (await restart()).read("mine")).toEqual({});
  });

  test.each([
    ["have gone back in time", (cachedir: string) => writeLater(cachedir, mineFile, { ip: 0 }, -60)],
    ["are damaged", (cachedir: string) => writeLater(cachedir, mineFile, "no map")],
  ])("are written again if they %s", async (_, spoil) => {
    const { cachedir, master, restart } = await prepared();
    await master.stop();
    spoil(cachedir);
    const next = await restart();
    expect(await next.read("mine")).toEqual({ a: { ip: 1 } });
    await next.stop();
    expect(inFile(cachedir, mineFile)).toEqual({ ip: 1 });
  });

  test("catch up with what a crash left only in the store", async () => {
    const { store, cachedir, master, restart } = await prepared();
    await master.stop();
    const elsewhere = await restart({ cachedir: scratchFolder(), release: undefined });
    await elsewhere.setMine("a", { ip: 3 });
    await elsewhere.stop();
    await (await restart({}, store)).stop();
    expect(inFile(cachedir, mineFile)).toEqual({ ip: 3 });
  });

  test("do not undo grains that a crash left only in the store, before any file was written", async () => {
    const [store, cachedir] = [await newStore(), scratchFolder()];
    writeLater(cachedir, grainsFile, holding({ os: "old" }), -60);
    const crashed = await start(store);
    await crashed.note("a", { os: "new" });
    await crashed.stop();
    const next = await start(store, { cachedir, release });
    await next.data.caughtUp();
    expect(await next.read("grains", ["os"])).toEqual({ a: { os: "new" } });
    await next.stop();
    expect(inFile(cachedir, grainsFile)).toEqual(holding({ os: "new", id: "a" }));
  });

  test.each([
    ["before its last job", -60, true, "Brine's"],
    ["after its last job", 60, true, "Salt's"],
    ["at any time, if it has no job", 60, false, "Brine's"],
  ])("meet the store of a Brine that wrote none: one written %s", async (_, seconds, hasJob, os) => {
    const [store, cachedir] = [await newStore(), scratchFolder()];
    await store.putRecords("minion data", [["a", pack({})]]);
    await store.putRecords("grains", [["a", pack({ os: "Brine's", id: "a" })]]);
    await store.putRecords("pillar", [["a", pack({})]]);
    const job = { jid: "1", identity: "1", alias: "2", target: "a", load: pack({}), deadline: Date.now() };
    if (hasJob) await store.addPublish(job);
    writeLater(cachedir, grainsFile, holding({ os: "Salt's", id: "a" }), seconds);
    writeLater(cachedir, mineFile, { ip: 1 }, seconds);
    const master = await start(store, { cachedir, release });
    await master.data.caughtUp();
    expect([await master.read("grains", ["os"]), await master.read("mine")]).toEqual([{ a: { os } }, { a: { ip: 1 } }]);
    await master.stop();
    expect(inFile(cachedir, grainsFile)).toEqual(holding({ os, id: "a" }));
  });

  test("are written again if a power cut took them, which leaves their folder older than they were", async () => {
    const { cachedir, master, restart } = await prepared();
    await master.stop();
    rmSync(join(cachedir, mineFile));
    utimesSync(dirname(join(cachedir, mineFile)), 1, 1);
    const next = await restart();
    expect(await next.read("mine")).toEqual({ a: { ip: 1 } });
    await next.stop();
    expect(inFile(cachedir, mineFile)).toEqual({ ip: 1 });
  });

  test("keep no other minion waiting if one's cannot be looked at", async () => {
    const { master, restart } = await prepared();
    await master.stop();
    const stat: Files["stat"] = (path) =>
      /\/b(\.p|\/\w+\.p)$/.test(path) ? Promise.reject(new Error("permission denied")) : system.files.stat(path);
    const next = await restart({ files: { stat } });
    expect(await next.read("mine")).toEqual({ a: { ip: 1 } });
    expect(next.log.messages).toContain("could not read Salt's cached data of a minion");
  });

  test("move to the other layout with the site's Salt", async () => {
    const { cachedir, master, restart } = await prepared();
    await master.stop();
    await (await restart({ release: release === 3008 ? 3007 : 3008 })).stop();
    expect(["mine/a.p", "minions/a/mine.p"].map((file) => inFile(cachedir, file))).toEqual([{ ip: 1 }, { ip: 1 }]);
  });

  test("keep a change from being acknowledged while they cannot be written", async () => {
    const { cachedir, master } = await prepared();
    rmSync(join(cachedir, mineFile));
    writeFiles(cachedir, { [`${mineFile}/in the way`]: "" });
    await expect(master.setMine("a", { ip: 4 })).rejects.toThrow();
    rmSync(join(cachedir, mineFile), { recursive: true });
    await master.setMine("a", { ip: 4 });
    expect(inFile(cachedir, mineFile)).toEqual({ ip: 4 });
  });

  test.each([true, false])("go with the key, whether the master is running (%p) or not", async (running) => {
    const { cachedir, master, restart } = await prepared();
    if (running) master.revoke("a");
    else await master.stop().then(() => restart({ ids: [] }));
    await until(
      "the files to go",
      () => ![mineFile, grainsFile, "minions/a"].some((file) => existsSync(join(cachedir, file))),
    );
  });

  test("stay under preserve_minion_cache", async () => {
    const { cachedir, master, restart } = await prepared({ preserve_minion_cache: true });
    master.revoke("a");
    await master.stop();
    const next = await restart({ ids: [] });
    expect(await next.read("mine")).toEqual({ a: { ip: 1 } });
    await next.stop();
    expect(inFile(cachedir, mineFile)).toEqual({ ip: 1 });
  });
});

test("a host that has never had Salt gets no files, even beside those that minions have pushed", async () => {
  const cachedir = scratchFolder();
  writeFiles(cachedir, { "minions/a/files/pushed": "" });
  const master = await start(await newStore(), { cachedir });
  await master.note("a", {});
  await master.setMine("a", { ip: 1 });
  await master.stop();
  expect([readdirSync(cachedir), readdirSync(join(cachedir, "minions/a"))]).toEqual([["minions"], ["files"]]);
});

test("without a pillar, the last one stays", async () => {
  const master = await start(await newStore());
  const request = (os: string) => new Fields(pack({ grains: { os } }), "a request");
  await master.data.note("a", request("X"), pack({ role: "db" }));
  await master.data.note("a", request("Y"), undefined);
  expect([await master.read("grains", ["os"]), await master.read("pillar")]).toEqual([
    { a: { os: "Y" } },
    { a: { role: "db" } },
  ]);
});

test.each([
  [true, { a: { ip: 1 } }],
  [false, {}],
])("without minion_data_cache, the mine follows enforce_mine_cache: %p", async (enforce_mine_cache, kept) => {
  const master = await start(await newStore(), { minion_data_cache: false, enforce_mine_cache });
  await master.setMine("a", { ip: 1 });
  expect(await master.read("mine")).toEqual(kept);
});
