import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import type { Store } from "../../../src/store/store.ts";
import {
  ALL,
  answer,
  answers,
  asked,
  at,
  deliver,
  HOUR,
  job,
  MINUTE,
  minions,
  outboxOf,
  pruneAll,
} from "../samples.ts";
import type { NewSite } from "../site.ts";

const SIZE = 9_500_000;
const body = randomBytes(SIZE);
const large = (jid: string, minion: string, rest = {}) => answer(jid, minion, { body, ...rest });
const areWhole = (items: { body: Buffer }[] = []): boolean[] => items.map((item) => item.body.equals(body));
const used = async (store: Store): Promise<number> => (await store.usage()).bytes;

export function largeCases(newSite: NewSite): void {
  test("comes back whole from every read, after a restart, and counts in full", async () => {
    const site = newSite();
    const first = await site.open();
    await first.addPublish(asked("1"));
    const outcomes = await first.addReturns([answer("1", "a"), large("1", "b"), large("1", "c"), answer("1", "d")]);
    expect(outcomes).toEqual(["stored", "stored", "stored", "stored"]);
    await first.close();

    const store = await site.open();
    await pruneAll(store);
    expect(areWhole(await store.returnsOf("1", "", ALL))).toEqual([false, true, true, false]);
    expect(areWhole((await store.follow("1", 0, { ...ALL, bytes: SIZE }))?.returns)).toEqual([false, true]);
    expect(areWhole(await store.readOutbox("top", "backlog", 0, { ...ALL, bytes: SIZE }))).toEqual([true]);
    expect((await outboxOf(store)).bytes).toBeWithin(2 * SIZE, 2 * SIZE + 1000);
  });

  test("lets a later return pass it, into the store and on the way up", async () => {
    const store = await newSite().open();
    await Promise.all([store.addPublish(asked("1")), store.addPublish(asked("2"))]);
    const storing = store.addReturns([large("1", "big")]);
    await store.addReturns([answer("2", "early")]);
    expect(await store.returnsOf("1", "", ALL)).toEqual([]);
    await storing;
    await store.addReturns([answer("2", "late")]);
    expect(minions(await deliver(store))).toEqual(["early", "late"]);
    expect(minions(await deliver(store, "backlog"))).toEqual(["big"]);
  });

  test("is stored once, even if its copies come together", async () => {
    const store = await newSite().open();
    const outcomes = await Promise.all([1, 2].map(() => store.addReturns([large("1", "web", at(7))])));
    expect(outcomes).toEqual([["stored"], ["duplicate"]]);
    expect(await used(store)).toBeLessThan(1.1 * SIZE);
  });

  test("may be larger than the room that is left, and then nothing follows it", async () => {
    const store = await newSite().open({ bytesMax: 2_000_000, upstreams: [] });
    const returns = [answer("1", "a", at(1)), large("1", "b", at(2)), large("1", "c", at(3)), answer("1", "a", at(4))];
    expect(await store.addReturns(returns)).toEqual(["stored", "stored", "full", "full"]);
    expect(await store.cursor("peer")).toBe(2);
    expect(await used(store)).toBeLessThan(1.1 * SIZE);
  });

  test("leaves nothing behind if it is cut short", async () => {
    const site = newSite();
    const first = await site.open();
    const storing = first.addReturns([large("1", "web", at(1))]).catch(() => "failed");
    while ((await used(first)) < SIZE / 4);
    await first.close();
    expect(await storing).toBe("failed");

    const store = await site.open();
    expect([await store.job("1"), await store.cursor("peer")]).toEqual([undefined, undefined]);
    await pruneAll(store);
    expect(await used(store)).toBeLessThan(SIZE / 20);
  });

  test("is not pruned from under its writer or a reader, and then goes in several steps", async () => {
    const site = newSite();
    const store = await site.open({ keepMs: MINUTE, upstreams: [] });
    const whilePruning = async <Result>(work: Promise<Result>): Promise<Result> => {
      while (Bun.peek.status(work) === "pending") await store.prune();
      return work;
    };
    expect(await whilePruning(store.addReturns([large("1", "web")]))).toEqual(["stored"]);

    const reading = store.returnsOf("1", "", ALL);
    await store.job("1");
    site.nowMs += HOUR;
    expect(areWhole(await whilePruning(reading))).toEqual([true]);
    expect(await store.job("1")).toBeUndefined();
    expect((await pruneAll(store)).steps).toBeGreaterThan(1);
    expect(await used(store)).toBeLessThan(SIZE / 20);
  });

  test("makes room in a crowded store at no cost to younger jobs", async () => {
    const site = newSite();
    const store = await site.open({ bytesMax: 1.2 * SIZE, upstreams: [] });
    await Promise.all([store.addPublish(job("1")), store.addPublish(job("2"))]);
    await store.addReturns([large("1", "web"), ...answers("2", 3)]);
    site.nowMs += HOUR;
    expect((await pruneAll(store)).early).toBe(1);
    expect(await store.returnsOf("1", "", ALL)).toEqual([]);
    expect(await store.returnsOf("2", "", ALL)).toHaveLength(3);
    expect(await used(store)).toBeLessThan(SIZE / 20);
  });
}
