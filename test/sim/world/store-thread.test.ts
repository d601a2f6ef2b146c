import type { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { Warnings } from "../../../src/observe/warnings.ts";
import { openSqliteStore } from "../../../src/store/sqlite/open.ts";
import { StoreError } from "../../../src/store/store.ts";
import type { Machine } from "./machine.ts";
import { World } from "./world.ts";

const PATH = "/var/store.db";
const SETTINGS = { path: PATH, upstreams: ["top"], bytesMax: 1e9, outboxBytesMax: 1e8, keepMs: 0, keepDelivered: true };
const PAGE = { items: 100, bytes: 1e6 };
const answer = (minion: string) => [{ jid: "1", minion, body: Buffer.from("body") }];

function open(world: World, machine: Machine) {
  const { io, log, startStoreThread } = machine.start();
  return world.finish(openSqliteStore({ io, log, warnings: new Warnings(log, io.clock) }, SETTINGS, startStoreThread));
}

async function opened(seed = 1) {
  const world = new World(seed);
  const machine = world.machine("relay");
  const stored = () => machine.database(PATH).query<{ minion: string }>("SELECT minion FROM returns");
  return { world, machine, store: await open(world, machine), stored: () => stored().map(({ minion }) => minion) };
}

test.each(["kill", "powerCut"] as const)("an acknowledged commit outlives a %s", async (fault) => {
  const { world, machine, store } = await opened();
  await world.finish(store.addReturns(answer("web")));
  machine[fault]();
  const again = await open(world, machine);
  expect(again.id).toBe(store.id);
  expect(await world.finish(again.readOutbox("top", "returns", 0, PAGE))).toMatchObject([{ minion: "web" }]);
});

test("a kill can fall before a commit, between it and its reply, or after both", async () => {
  const outcomes = new Set<string>();
  for (let seed = 0; seed < 30; seed++) {
    const { world, machine, store, stored } = await opened(seed);
    let replied = false;
    store.addReturns(answer("web")).then(() => {
      replied = true;
    });
    await world.run(3);
    machine.kill();
    await world.run(100);
    outcomes.add(`${stored().length} stored, replied ${replied}`);
  }
  expect([...outcomes].sort()).toEqual([
    "0 stored, replied false",
    "1 stored, replied false",
    "1 stored, replied true",
  ]);
});

test.each([
  ["kill", ["synced", "unsynced"]],
  ["powerCut", ["synced"]],
] as const)("with a weaker PRAGMA synchronous, a %s leaves %p", async (fault, left) => {
  const { world, machine, store, stored } = await opened();
  await world.finish(store.addReturns(answer("synced")));
  (machine.database(PATH) as unknown as { connection: Database }).connection.run("PRAGMA synchronous = NORMAL");
  await world.finish(store.addReturns(answer("unsynced")));
  machine[fault]();
  expect(stored()).toEqual([...left]);
});

test("on a full disk writes fail and reads work, even after a restart, until there is room", async () => {
  const { world, machine, store, stored } = await opened();
  await world.finish(store.addReturns(answer("web")));
  machine.disk.full = true;
  expect(await world.finish(store.addReturns(answer("db"))).catch((error) => error)).toBeInstanceOf(StoreError);
  machine.kill();
  const again = await open(world, machine);
  expect(await world.finish(again.readOutbox("top", "returns", 0, PAGE))).toHaveLength(1);
  expect(stored()).toEqual(["web"]);
  machine.disk.full = false;
  expect(await world.finish(again.addReturns(answer("db")))).toEqual(["stored"]);
});

test("a commit that reports failure may have happened, and its return is still owed upstream", async () => {
  const { world, machine, store, stored } = await opened();
  machine.commitsToMisreport = 1;
  expect(await world.finish(store.addReturns(answer("web"))).catch((error) => error)).toBeInstanceOf(StoreError);
  expect(stored()).toEqual(["web"]);
  expect(await world.finish(store.addReturns(answer("web")))).toEqual(["duplicate"]);
  expect(await world.finish(store.readOutbox("top", "returns", 0, PAGE))).toMatchObject([{ minion: "web" }]);
});

test("a second opener is refused until the first has closed", async () => {
  const { world, machine, store } = await opened();
  expect(await open(world, machine).catch((error) => error.message)).toContain("another process has it open");
  await world.finish(store.close());
  expect((await open(world, machine)).id).toBe(store.id);
});
