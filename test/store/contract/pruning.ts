import { expect, test } from "bun:test";
import {
  ALL,
  answer,
  answers,
  asked,
  bytes,
  deliver,
  HOUR,
  job,
  known,
  MINUTE,
  minions,
  outboxOf,
  owed,
  pruneAll,
  START_MS,
} from "../samples.ts";
import type { NewSite } from "../site.ts";

export function pruningCases(newSite: NewSite): void {
  test.each([{ keepMs: HOUR }, { keepMs: 0, keepDelivered: false }])(
    "with %j, a job that may still be delivered keeps its publish and loses its results",
    async (options) => {
      const site = newSite();
      const store = await site.open(options);
      await store.addPublish(asked("1", { deadline: START_MS + 9 * HOUR }));
      await store.addReturns([answer("1", "web")]);
      await deliver(store);
      site.nowMs += 2 * HOUR;
      await pruneAll(store);
      expect((await store.follow("1", 0, ALL))?.returns).toEqual([]);
      expect(await store.publishesAfter(0, site.nowMs, ALL)).toHaveLength(1);
      expect(await store.addReturns([answer("1", "web")])).toEqual(["duplicate"]);
    },
  );

  test("a job goes when its last return is old, unless it is owed or may still be delivered", async () => {
    const site = newSite();
    const store = await site.open({ keepMs: HOUR });
    const jids = ["done", "owed", "lasting", "answered late"];
    for (const jid of jids)
      await store.addPublish(asked(jid, jid === "lasting" ? { deadline: START_MS + 9 * HOUR } : {}));
    await store.addReturns([answer("done", "web")]);
    site.nowMs += 30 * MINUTE;
    await deliver(store);
    await store.addReturns([answer("answered late", "web")]);
    await deliver(store);
    await store.addReturns([answer("owed", "web")]);
    await pruneAll(store);
    expect(await known(store, ...jids)).toEqual(jids);

    site.nowMs += 31 * MINUTE;
    expect(await pruneAll(store)).toMatchObject({ early: 0, abandoned: 0 });
    expect(await known(store, ...jids)).toEqual(["owed", "lasting", "answered late"]);
    site.nowMs += HOUR;
    await pruneAll(store);
    expect(await known(store, ...jids)).toEqual(["owed", "lasting"]);
    expect(minions(await deliver(store))).toEqual(["web"]);
    await pruneAll(store);
    expect(await store.publishesAfter(0, 0, ALL)).toMatchObject([{ jid: "lasting" }]);
  });

  test("jobs go on ageing and expiring after the clock was set back", async () => {
    const site = newSite();
    const before = await site.open({ keepMs: HOUR });
    await before.addPublish(asked("1", { deadline: START_MS + MINUTE }));
    await before.close();
    site.nowMs -= 100 * HOUR;
    const store = await site.open({ keepMs: HOUR });
    expect(await store.publishesAfter(0, 0, ALL)).toMatchObject([{ deadline: site.nowMs + MINUTE }]);
    site.nowMs += 2 * HOUR;
    await pruneAll(store);
    expect(await known(store, "1")).toEqual([]);
  });

  test("with no time limit, jobs stay while there is room", async () => {
    const site = newSite();
    const store = await site.open({ keepMs: 0, upstreams: [] });
    await store.addReturns([answer("1", "web")]);
    site.nowMs += 10_000 * HOUR;
    await pruneAll(store);
    expect(await known(store, "1")).toEqual(["1"]);
  });

  test("many jobs and a large one go in small steps, past many that are owed", async () => {
    const site = newSite();
    const store = await site.open({ keepMs: HOUR });
    const jids = Array.from({ length: 450 }, (_, index) => `job ${index}`);
    await Promise.all(jids.map((jid) => store.addPublish(asked(jid))));
    await store.addReturns(answers("large", 2500));
    await deliver(store);
    await store.addReturns(jids.slice(0, 250).map((jid) => answer(jid, "web")));
    site.nowMs += 2 * HOUR;
    expect((await pruneAll(store)).steps).toBeGreaterThan(2);
    expect(await known(store, ...jids, "large")).toEqual(jids.slice(0, 250));
  });

  test("a return that is still refused when its job ages out is given up, and counted", async () => {
    const site = newSite();
    const store = await site.open({ keepMs: HOUR });
    await store.addReturns(answers("1", 3));
    await deliver(store, "returns", "top", ["m0", "m2"]);
    site.nowMs += 2 * HOUR;
    expect(await pruneAll(store)).toMatchObject({ abandoned: 2 });
    await store.retrySetAside("top");
    expect(await outboxOf(store)).toMatchObject({ bytes: 0, items: { backlog: 0, aside: 0 } });
  });

  test("a crowded store gives up its oldest delivered jobs, no more than it must, and none that is owed", async () => {
    const site = newSite();
    const store = await site.open({ bytesMax: 4_000_000, keepMs: 24 * HOUR });
    const jids = ["owed", "refused", "oldest", "older", "old"];
    for (const jid of jids) await store.addPublish(asked(jid));
    await store.addReturns(jids.slice(1).map((jid) => answer(jid, jid, { body: Buffer.alloc(680_000) })));
    await deliver(store, "backlog", "top", ["refused"]);
    await store.addReturns(answers("owed", 1, 680_000));
    site.nowMs += 10_000;
    expect(await pruneAll(store)).toMatchObject({ early: 0 });

    site.nowMs += MINUTE;
    expect(await pruneAll(store)).toMatchObject({ early: 1, abandoned: 0 });
    const kept = await Promise.all(jids.map(async (jid) => (await store.returnsOf(jid, "", ALL)).length));
    expect(kept).toEqual([1, 1, 0, 1, 1]);
    expect(await store.addReturns([answer("oldest", "oldest")])).toEqual(["duplicate"]);
    expect((await store.usage()).bytes).toBeLessThan(3_000_000);
  });

  test("a job that goes early goes whole, and is counted", async () => {
    const site = newSite();
    const store = await site.open({ bytesMax: 3_000_000, upstreams: [] });
    await store.addReturns(answers("1", 2500, 900));
    site.nowMs += MINUTE;
    expect(await pruneAll(store)).toMatchObject({ early: 1 });
    expect(await store.returnsOf("1", "", ALL)).toEqual([]);
    expect(await known(store, "1")).toEqual(["1"]);
    expect((await store.usage()).bytes).toBeLessThan(1_000_000);
  });

  test("names go too, when they alone crowd the store", async () => {
    const site = newSite();
    const store = await site.open({ bytesMax: 1_000_000, upstreams: [] });
    const longNames = Array.from({ length: 2500 }, (_, index) => String(index).padEnd(200, "x"));
    await store.addReturns(longNames.map((minion) => answer("1", minion)));
    site.nowMs += MINUTE;
    expect(await pruneAll(store)).toMatchObject({ early: 1 });
    expect(await known(store, "1")).toEqual([]);
  });

  test("without a job cache, payloads stay only for a waiting caller or an upstream", async () => {
    const site = newSite();
    const store = await site.open({ keepDelivered: false });
    await store.addPublish(asked("1"));
    await store.addReturns([answer("1", "web")]);
    await deliver(store);
    await store.addPublish(job("2"));
    await store.addReturns([answer("2", "web")]);
    await pruneAll(store);
    expect(minions((await store.follow("1", 0, ALL))?.returns)).toEqual(["web"]);
    expect(await store.returnsOf("1", "", ALL)).toEqual([]);

    site.nowMs += 10_000;
    await pruneAll(store);
    expect((await store.follow("1", 0, ALL))?.returns).toEqual([]);
    expect(await store.jobLoad("1")).toBeUndefined();
    expect(await store.publishesAfter(0, 0, ALL)).toMatchObject([{ jid: "2" }]);
    expect(await deliver(store)).toMatchObject([{ body: bytes("web did 2"), load: bytes("load of 2") }]);
  });

  test("without a job cache, repeats are still known, and a late return finds its way and then goes", async () => {
    const site = newSite();
    const store = await site.open({ keepDelivered: false, upstreams: ["top", "other"] });
    await store.addPublish(asked("1"));
    await store.addReturns([answer("1", "web")]);
    await deliver(store);
    site.nowMs += 10_000;
    await pruneAll(store);
    expect(await store.addPublish(asked("1"))).toEqual({ outcome: "repeat", jid: "1" });
    expect(await store.addReturns([answer("1", "web"), answer("1", "late")])).toEqual(["duplicate", "stored"]);
    expect(minions(await deliver(store))).toEqual(["late"]);
    expect(await owed(store, "returns", "other")).toEqual([]);
    site.nowMs += 10_000;
    await pruneAll(store);
    expect((await store.follow("1", 0, ALL))?.returns).toEqual([]);
    expect(await store.jobLoad("1")).toBeUndefined();
  });
}
