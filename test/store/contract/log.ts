import { expect, test } from "bun:test";
import { LANES, type Store, StoreError, type Topic } from "../../../src/store/store.ts";
import { ALL, answer, asked, at, bytes, deliver, failureOf, HOUR, job, minions, owed } from "../samples.ts";
import type { NewSite } from "../site.ts";

const everything = (store: Store) =>
  Promise.all([
    store.id,
    store.value("name"),
    store.cursor("peer"),
    store.lastPublish(),
    store.publishesAfter(0, 0, ALL),
    store.jobLoad("1"),
    store.returnsOf("1", "", ALL),
    store.usage().then(({ outboxes }) => outboxes),
    ...LANES.map((lane) => store.readOutbox("top", lane, 0, ALL)),
  ]);

export function logCases(newSite: NewSite): void {
  test("each new store has its own id", async () => {
    expect((await newSite().open()).id).not.toBe((await newSite().open()).id);
  });

  test("a value is replaced, and a cursor only moves forward", async () => {
    const store = await newSite().open();
    expect([await store.value("name"), await store.cursor("peer")]).toEqual([undefined, undefined]);
    await Promise.all([store.setValue("name", "old"), store.setValue("name", "new"), store.advance("zero", 0)]);
    await Promise.all([store.advance("peer", 2 ** 52 + 1), store.advance("peer", 3)]);
    await store.advance("peer", 4);
    expect(await store.value("name")).toBe("new");
    expect([await store.cursor("peer"), await store.cursor("zero")]).toEqual([2 ** 52 + 1, 0]);
  });

  test("reopening keeps everything, and what stops duplicates", async () => {
    const site = newSite();
    const store = await site.open();
    await store.setValue("name", "value");
    await store.addPublish(asked("1", { forecast: bytes("forecast") }));
    await store.addReturns([answer("1", "refused")]);
    await deliver(store, "returns", "top", ["refused"]);
    await store.addReturns([answer("1", "web", at(7))]);
    site.nowMs += 2000;
    await store.addReturns([answer("1", "db")]);
    await store.addEvents([{ body: bytes("event") }]);
    const before = await everything(store);
    expect(before[7][0]?.items).toEqual({ control: 1, returns: 1, backlog: 1, events: 1, aside: 1 });
    await store.close();

    const again = await site.open();
    expect(await everything(again)).toEqual(before);
    expect(await again.addPublish(asked("1"))).toEqual({ outcome: "repeat", jid: "1" });
    expect(await again.addReturns([answer("1", "db"), answer("pruned", "new", at(7))])).toEqual([
      "duplicate",
      "duplicate",
    ]);
  });

  test("numbers are not used again, even if the outbox was emptied and the clock went back", async () => {
    const site = newSite();
    const store = await site.open();
    await store.addEvents([{ body: bytes("first") }]);
    const [first] = await deliver(store, "events");
    await store.close();
    site.nowMs -= HOUR;
    const again = await site.open();
    await again.addEvents([{ body: bytes("second") }]);
    expect(await again.readOutbox("top", "events", first?.seq ?? 0, ALL)).toHaveLength(1);
  });

  test("writes commit in the order of their calls", async () => {
    const store = await newSite().open();
    const names = Array.from({ length: 200 }, (_, index) => `m${200 - index}`);
    await Promise.all([store.addPublish(asked("1")), ...names.map((name) => store.addReturns([answer("1", name)]))]);
    expect(minions((await store.follow("1", 0, ALL))?.returns)).toEqual(names);
  });

  test("closing finishes what was asked, refuses anything later, and can be repeated", async () => {
    const site = newSite();
    const store = await site.open();
    const writing = store.addReturns([answer("1", "web")]);
    await store.close();
    expect(await writing).toEqual(["stored"]);
    expect(await failureOf(store.addReturns([answer("1", "db")]))).toBeInstanceOf(StoreError);
    const again = await site.open();
    await store.close();
    expect(await owed(again)).toEqual(["web did 1"]);
  });

  const progress = async (store: Store) => {
    const page = await store.follow("1", 0, ALL);
    return [...(page?.returns ?? []), ...(page?.forecasts ?? [])];
  };
  const readers: Record<string, (store: Store) => Promise<unknown[]>> = {
    publishes: (store) => store.publishesAfter(0, 0, ALL),
    outbox: async (store) => (await Promise.all(LANES.map((lane) => owed(store, lane)))).flat(),
    "job 1": progress,
  };
  test.each<[Topic, string, (store: Store) => Promise<unknown>]>([
    ["publishes", "a job", (store) => store.addPublish(job("2"))],
    ["outbox", "a job's forecast", (store) => store.addPublish(asked("2", { forecast: bytes("f") }))],
    ["outbox", "a return", (store) => store.addReturns([answer("1", "web")])],
    ["outbox", "a forecast", (store) => store.addForecasts([{ jid: "1", body: bytes("f") }])],
    ["outbox", "an event", (store) => store.addEvents([{ body: bytes("e") }])],
    ["job 1", "a return", (store) => store.addReturns([answer("2", "web"), answer("1", "web")])],
    ["job 1", "a forecast", (store) => store.addForecasts([{ jid: "1", body: bytes("f") }])],
    ["job 1", "more targets", (store) => store.addPublish(asked("1", { target: "db", forecast: bytes("f") }))],
  ])("a watcher of %p is woken by %s, and its read finds it", async (topic, _what, write) => {
    const store = await newSite().open();
    await store.addPublish(asked("1"));
    const read = async () => (await readers[topic]?.(store))?.length ?? 0;
    const before = await read();
    let found: Promise<number> | undefined;
    store.watch(topic, () => {
      found = read();
    });
    await write(store);
    expect(await found).toBe(before + 1);
  });

  test("a watcher hears nothing of other jobs, nor after it has left", async () => {
    const store = await newSite().open();
    const woken: string[] = [];
    store.watch("job 1", () => woken.push("stayed"));
    store.watch("job 1", () => woken.push("left"))();
    store.watch("job 2", () => woken.push("other"));
    await store.addReturns([answer("1", "web")]);
    expect(new Set(woken)).toEqual(new Set(["stayed"]));
  });
}
