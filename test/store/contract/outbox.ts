import { expect, test } from "bun:test";
import { mayBeFull } from "../../../src/store/store.ts";
import { LARGE_BYTES } from "../../../src/wire/parts.ts";
import { ALL, answer, answers, asked, at, bytes, deliver, job, minions, outboxOf, owed } from "../samples.ts";
import type { NewSite } from "../site.ts";

const EMPTY = { control: 0, returns: 0, backlog: 0, events: 0, aside: 0 };
const large = (jid: string) => answer(jid, "large", { body: Buffer.alloc(LARGE_BYTES + 1) });

export function outboxCases(newSite: NewSite): void {
  async function withNewJobAfterOutage() {
    const site = newSite();
    const store = await site.open();
    await store.addReturns([answer("old", "before")]);
    site.nowMs += 5000;
    await store.addReturns([answer("old", "during")]);
    await store.addPublish(asked("new"));
    return store;
  }

  test("an item stays until it is settled, and settling touches one lane up to one number", async () => {
    const store = await newSite().open();
    await store.addEvents([{ body: bytes("event") }]);
    await store.addPublish(asked("1", { forecast: bytes("forecast") }));
    await store.addReturns([answer("1", "a"), answer("1", "b")]);
    const [first] = await store.readOutbox("top", "returns", 0, ALL);
    expect(first).toMatchObject({ jid: "1", minion: "a", load: null, refusals: 0 });
    expect(await owed(store)).toEqual(["a did 1", "b did 1"]);
    await store.settle("top", "returns", first?.seq ?? 0, []);
    await store.settle("top", "returns", first?.seq ?? 0, []);
    expect(await owed(store)).toEqual(["b did 1"]);
    expect((await outboxOf(store)).items).toEqual({ ...EMPTY, control: 1, returns: 1, events: 1 });

    for (const lane of ["control", "returns", "events"] as const) await deliver(store, lane);
    expect(await outboxOf(store)).toMatchObject({ bytes: 0, items: EMPTY });
    expect(await store.returnsOf("1", "", ALL)).toHaveLength(2);
  });

  test("a page follows a number, and ends at its count or with the item that passes its bytes", async () => {
    const store = await newSite().open();
    await store.addReturns(answers("1", 5, 10_000));
    const page = await store.readOutbox("top", "returns", 0, { ...ALL, items: 2 });
    expect(minions(page)).toEqual(["m0", "m1"]);
    const next = (bytes: number) => store.readOutbox("top", "returns", page[1]?.seq ?? 0, { ...ALL, bytes });
    expect(minions(await next(15_000))).toEqual(["m2", "m3"]);
    expect(minions(await next(1))).toEqual(["m2"]);
  });

  test("the record of a job that the upstream did not send comes once in each page", async () => {
    const store = await newSite().open();
    await Promise.all([store.addPublish(job("here")), store.addPublish(asked("above"))]);
    const below = answer("below", "a", { load: bytes("load of below") });
    await store.addReturns([answer("here", "a"), answer("above", "a"), below, answer("here", "b")]);
    const page = await store.readOutbox("top", "returns", 0, ALL);
    expect(page.map(({ load }) => load?.toString())).toEqual(["load of here", undefined, "load of below", undefined]);
    expect(await store.readOutbox("top", "returns", page[2]?.seq ?? 0, ALL)).toMatchObject([
      { jid: "here", load: bytes("load of here") },
    ]);
  });

  test("large records end a page too", async () => {
    const store = await newSite().open();
    await store.addReturns(["1", "2", "3"].map((jid) => answer(jid, "web", { load: Buffer.alloc(10_000) })));
    expect(await store.readOutbox("top", "returns", 0, { ...ALL, bytes: 15_000 })).toHaveLength(2);
  });

  test("returns wait in the backlog while their lane stands still, and new ones pass them once it moves", async () => {
    const site = newSite();
    const store = await site.open();
    await store.addReturns([answer("1", "before")]);
    site.nowMs += 5000;
    await store.addReturns([answer("1", "during")]);
    expect(minions(await deliver(store))).toEqual(["before"]);
    site.nowMs += 5000;
    await store.addReturns([answer("2", "after")]);
    expect([await owed(store), await owed(store, "backlog")]).toEqual([["after did 2"], ["during did 1"]]);
  });

  test("a job that is sent after the backlog began passes it, even while the lane stands still", async () => {
    const site = newSite();
    const store = await site.open();
    await store.addPublish(asked("old"));
    await store.addReturns([answer("old", "before")]);
    site.nowMs += 5000;
    await store.addReturns([answer("old", "during")]);
    await Promise.all([store.addPublish(asked("new")), store.addPublish(job("local"))]);
    await store.addReturns(["old", "new", "local"].map((jid) => answer(jid, "web")));
    expect(await owed(store)).toEqual(["before did old", "web did new"]);
  });

  test("the bulk of a job goes by the backlog, so that a small job need not wait for it", async () => {
    const store = await newSite().open();
    for (const jid of ["first", "second", "small"]) {
      await store.addPublish(asked(jid));
      await store.addReturns(jid === "small" ? answers(jid, 1) : answers(jid, 5, 50_000));
    }
    expect((await deliver(store)).map(({ jid }) => jid)).toEqual(["first", "first", "second", "second", "small"]);
    expect(await deliver(store, "backlog")).toHaveLength(6);
  });

  test("the whole of a new job passes the backlog of an outage", async () => {
    const store = await withNewJobAfterOutage();
    await store.addReturns(answers("new", 5, 50_000));
    expect(await owed(store, "backlog")).toEqual(["during did old"]);
  });

  test("a large return never passes the backlog, and shares its page with nothing before it", async () => {
    const store = await withNewJobAfterOutage();
    await store.addReturns([large("new")]);
    expect(await owed(store)).toEqual(["before did old"]);
    const limits = { items: 100, bytes: 100_000 };
    const page = await store.readOutbox("top", "backlog", 0, limits);
    expect([minions(page), mayBeFull(page, limits)]).toEqual([["during"], true]);
    expect(minions(await store.readOutbox("top", "backlog", page[0]?.seq ?? 0, limits))).toEqual(["large"]);
  });

  test("a short stall puts no small return behind a large one, but an outage does", async () => {
    const site = newSite();
    const store = await site.open();
    await store.addReturns([answer("small", "before")]);
    await store.addReturns([large("big")]);
    site.nowMs += 2000;
    await store.addReturns([answer("small", "stall")]);
    site.nowMs += 5000;
    await store.addReturns([answer("small", "outage")]);
    await store.addPublish(asked("new"));
    await store.addReturns([answer("new", "web")]);
    expect(await owed(store)).toEqual(["before did small", "stall did small", "web did new"]);
  });

  test("a lane that is slow but moving needs no backlog", async () => {
    const site = newSite();
    const store = await site.open();
    await store.addReturns(answers("1", 2));
    const [first] = await store.readOutbox("top", "returns", 0, ALL);
    site.nowMs += 5000;
    await store.settle("top", "returns", first?.seq ?? 0, []);
    await store.addReturns([answer("1", "next")]);
    expect((await outboxOf(store)).items).toEqual({ ...EMPTY, returns: 2 });
  });

  test("a refused return is set aside, and a retry puts it after all that was sent", async () => {
    const store = await newSite().open();
    await store.addReturns(answers("1", 3));
    const sent = await deliver(store, "returns", "top", ["m1"]);
    const through = sent[2]?.seq ?? 0;
    await store.settle("top", "returns", through, [sent[1]?.seq ?? 0]);
    expect(await outboxOf(store)).toMatchObject({ bytes: 0, items: { ...EMPTY, aside: 1 } });

    await Promise.all([store.retrySetAside("top"), store.retrySetAside("top")]);
    expect(await store.readOutbox("top", "backlog", through, ALL)).toMatchObject([{ minion: "m1", refusals: 1 }]);
    expect((await outboxOf(store)).bytes).toBeGreaterThan(0);
    await deliver(store, "backlog", "top", ["m1"]);
    await store.retrySetAside("top");
    expect(await deliver(store, "backlog")).toMatchObject([{ jid: "1", minion: "m1", refusals: 2 }]);
    expect(await outboxOf(store)).toMatchObject({ bytes: 0, items: EMPTY });
  });

  test("a refused event is dropped", async () => {
    const store = await newSite().open();
    await store.addEvents([{ body: bytes("event") }]);
    const [item] = await store.readOutbox("top", "events", 0, ALL);
    expect(item).toMatchObject({ jid: null, minion: null, load: null });
    await store.settle("top", "events", item?.seq ?? 0, [item?.seq ?? 0]);
    expect(await outboxOf(store)).toMatchObject({ bytes: 0, items: EMPTY });
  });

  test("an event goes to one upstream, to all or to none, and only once", async () => {
    const store = await newSite().open({ upstreams: ["top", "other"] });
    expect(
      await store.addEvents([
        { body: bytes("all"), ...at(1) },
        { body: bytes("one"), upstream: "other" },
        at(3),
        { body: bytes("passed"), ...at(2) },
      ]),
    ).toEqual(["stored", "stored", "stored", "duplicate"]);
    expect([await owed(store, "events"), await owed(store, "events", "other")]).toEqual([["all"], ["all", "one"]]);
  });

  test("an outbox lags by the age of the oldest item that it owes", async () => {
    const site = newSite();
    const store = await site.open();
    const lag = async () => (await store.usage()).outboxes[0]?.lagMs;
    await store.addEvents([{ body: bytes("event") }]);
    site.nowMs += 200;
    await store.addReturns([answer("1", "web")]);
    site.nowMs += 300;
    expect(await lag()).toBe(500);
    await deliver(store, "events");
    expect(await lag()).toBe(300);
    await deliver(store);
    expect(await lag()).toBe(0);
  });
}
