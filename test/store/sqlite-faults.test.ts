import { afterEach, expect, test } from "bun:test";
import { Warnings } from "../../src/observe/warnings.ts";
import { openSqliteStore, startStoreThread } from "../../src/store/sqlite/open.ts";
import { StoreError } from "../../src/store/store.ts";
import { World } from "../sim/world/world.ts";
import { until } from "../support/until.ts";
import { ALL, answer, answers, asked, at, deliver, failureOf, known, minions, outboxOf, owed } from "./samples.ts";
import { Site } from "./site.ts";
import { LocalThread, sqliteSite } from "./sqlite-site.ts";

afterEach(Site.closeAll);

async function local() {
  const thread = new LocalThread();
  const { site } = sqliteSite(() => thread);
  return { thread, site, store: await site.open() };
}

test("writes that come together share one commit, which is synced", async () => {
  const { thread, store } = await local();
  const before = thread.calls;
  await Promise.all(answers("1", 100).map((entry) => store.addReturns([entry])));
  expect(thread.calls - before).toBe(1);
  expect(thread.pragma("synchronous")).toBe(2);
});

test.each([
  ["full", "max_page_count = 1", "max_page_count = 1000000"],
  ["read-only", "query_only = ON", "query_only = OFF"],
])("a %s disk stops acknowledgements, leaves no trace of them, and they resume", async (_what, fault, repair) => {
  const { thread, site, store } = await local();
  await store.addReturns([answer("1", "web", at(1))]);
  const before = await outboxOf(store);
  const batch = [answer("2", "small", at(2)), answer("2", "large", { body: Buffer.alloc(100_000), ...at(3) })];

  thread.pragma(fault);
  const [write, neighbour, read] = await Promise.all([
    failureOf(store.addReturns(batch)),
    failureOf(store.addPublish(asked("3"))),
    owed(store),
  ]);
  expect([write, neighbour]).toEqual([expect.any(StoreError), expect.any(StoreError)]);
  expect(read).toEqual(["web did 1"]);
  expect([await outboxOf(store), await store.cursor("peer"), await known(store, "2", "3")]).toEqual([before, 1, []]);
  await store.prune();
  expect(site.log.messages).toEqual(["the store is failing, so nothing is acknowledged until it recovers"]);

  thread.pragma(repair);
  expect(await store.addReturns(batch)).toEqual(["stored", "stored"]);
  expect(site.log.messages.at(-1)).toBe("the store can be written again");
  expect([...(await deliver(store)), ...(await deliver(store, "backlog"))]).toHaveLength(3);
  expect((await outboxOf(store)).bytes).toBe(0);
});

test("a store whose thread was lost carries on with a new one", async () => {
  const thread = startStoreThread();
  const store = await sqliteSite(() => thread).site.open();
  await store.addReturns([answer("1", "before")]);
  thread.stop();
  const write = () => failureOf(store.addReturns([answer("1", "after")]));
  // The old thread lets go of the file in its own time.
  await until("a write to succeed", async () => !(await write()), 4000);
  expect(minions(await store.returnsOf("1", "", ALL))).toEqual(["after", "before"]);
});

test("every write is safe to repeat after a commit that only seemed to fail", async () => {
  using world = new World(1);
  const machine = world.machine("relay");
  const { io, log, startStoreThread } = machine.start();
  const limits = { bytesMax: 1e9, outboxBytesMax: 1e8, keepMs: 0, keepDelivered: true };
  const settings = { ...limits, path: "/store.db", upstreams: ["top", "other"] };
  const context = { io, log, warnings: new Warnings(log, io.clock) };
  const store = await world.finish(openSqliteStore(context, settings, startStoreThread));
  const writes = [
    () => store.bindUpstream("top", "S"),
    () => store.addPublish(asked("1", { upstream: "other", forecast: Buffer.from("first") })),
    () => store.addForecasts([{ jid: "1", body: Buffer.from("second") }]),
    () => store.addReturns(answers("1", 3)),
    () => store.bindUpstream("other", "S"),
    () => store.addEvents([{ body: Buffer.from("event"), ...at(1) }]),
    () => deliver(store, "returns", "top", ["m1"]),
    () => store.retrySetAside("top"),
  ];
  for (const write of writes) {
    machine.commitsToMisreport = 1;
    expect(await world.finish(failureOf(write()))).toBeInstanceOf(StoreError);
    await world.finish<unknown>(write());
  }
  expect((await world.finish(store.usage())).outboxes).toMatchObject([
    { items: { control: 2, returns: 0, backlog: 1, events: 1, aside: 0 } },
  ]);
});
