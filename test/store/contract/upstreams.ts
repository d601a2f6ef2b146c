import { expect, test } from "bun:test";
import { ALL, answer, asked, bytes, deliver, job, minions, outboxOf, owed } from "../samples.ts";
import type { NewSite } from "../site.ts";

const TWO = { upstreams: ["top", "other"] };

export function upstreamCases(newSite: NewSite): void {
  test("a return goes to those that sent its job, or to all if none did", async () => {
    const store = await newSite().open(TWO);
    await Promise.all(
      [asked("one"), asked("both"), job("both", { upstream: "other" })].map((p) => store.addPublish(p)),
    );
    await store.addReturns(["one", "both", "neither"].map((jid) => answer(jid, "web")));
    expect((await deliver(store)).map(({ jid }) => jid)).toEqual(["one", "both", "neither"]);
    expect(await owed(store, "returns", "other")).toEqual(["web did both", "web did neither"]);
  });

  test("an upstream that sends a job late is owed what has already come back, once", async () => {
    const store = await newSite().open(TWO);
    await store.addPublish(asked("1", { forecast: bytes("forecast") }));
    await store.addReturns([answer("1", "early")]);
    await deliver(store);
    const late = job("1", { upstream: "other" });
    expect(await store.addPublish(late)).toEqual({ outcome: "repeat", jid: "1" });
    await Promise.all([store.addPublish(late), store.addReturns([answer("1", "late")])]);
    expect(await owed(store, "returns", "other")).toEqual(["early did 1", "late did 1"]);
    expect(await owed(store, "control", "other")).toEqual(["forecast"]);
    expect(await owed(store)).toEqual(["late did 1"]);
  });

  test("names that lead to one store share a number and an outbox", async () => {
    const site = newSite();
    const store = await site.open(TWO);
    await store.addPublish(job("1", { upstream: "other" }));
    await store.addReturns([answer("1", "waiting")]);
    await store.addPublish(asked("2"));
    await store.addReturns([answer("2", "sent")]);
    const number = await store.bindUpstream("top", "S");
    const [sent] = await deliver(store);

    expect([await store.bindUpstream("other", "S"), await store.bindUpstream("other", "S")]).toEqual([number, number]);
    await store.addReturns([answer("1", "later"), answer("3", "unasked")]);
    // The store above skips whatever is numbered below what it has had.
    const page = await store.readOutbox("top", "returns", sent?.seq ?? 0, ALL);
    expect(page.map(({ jid, minion }) => `${jid} ${minion}`)).toEqual(["1 waiting", "1 later", "3 unasked"]);
    await store.close();

    const again = await site.open(TWO);
    expect(await deliver(again, "returns", "other")).toEqual(page);
    expect((await again.usage()).outboxes).toMatchObject([{ configured: true, bytes: 0, items: { returns: 0 } }]);
  });

  test("names that lead to different stores stay apart", async () => {
    const store = await newSite().open(TWO);
    expect(await store.bindUpstream("top", "S")).not.toBe(await store.bindUpstream("other", "T"));
  });

  test("a master with a new store is still owed what its old one was", async () => {
    const store = await newSite().open();
    await store.bindUpstream("top", "old");
    await store.addReturns([answer("1", "web")]);
    await store.bindUpstream("top", "new");
    expect(await owed(store)).toEqual(["web did 1"]);
  });

  test("a name that leaves its fellow leaves the debt behind, until the fellow follows", async () => {
    const store = await newSite().open(TWO);
    await Promise.all([store.bindUpstream("top", "S"), store.bindUpstream("other", "S")]);
    await store.addPublish(asked("1"));
    await store.addReturns([answer("1", "web")]);
    const number = await store.bindUpstream("top", "T");
    expect([await owed(store), await owed(store, "returns", "other")]).toEqual([[], ["web did 1"]]);
    expect(await store.bindUpstream("other", "T")).toBe(number);
    expect(await owed(store)).toEqual(["web did 1"]);
  });

  test("a name that leads to another master for a while takes no debt there", async () => {
    const store = await newSite().open(TWO);
    await Promise.all([store.bindUpstream("top", "S"), store.bindUpstream("other", "T")]);
    await store.addPublish(asked("1"));
    await store.addReturns([answer("1", "web")]);
    await store.bindUpstream("top", "T");
    expect([await owed(store), await owed(store, "returns", "other")]).toEqual([[], []]);
    await store.bindUpstream("top", "S");
    expect([await owed(store), await owed(store, "returns", "other")]).toEqual([["web did 1"], []]);
  });

  test("a master that is renamed in the config gets what its old name was owed, set aside or not", async () => {
    const site = newSite();
    const store = await site.open();
    await store.bindUpstream("top", "S");
    await store.addPublish(asked("1"));
    await store.addReturns([answer("1", "refused")]);
    await deliver(store, "returns", "top", ["refused"]);
    await store.addReturns([answer("1", "web")]);
    await store.close();

    const again = await site.open({ upstreams: ["renamed"] });
    await again.addEvents([{ body: bytes("event") }]);
    expect(await outboxOf(again)).toMatchObject({ configured: false, items: { returns: 1, events: 0, aside: 1 } });
    await again.bindUpstream("renamed", "S");
    await again.retrySetAside("renamed");
    expect(minions(await deliver(again, "returns", "renamed"))).toEqual(["web"]);
    expect(minions(await deliver(again, "backlog", "renamed"))).toEqual(["refused"]);
    expect(await owed(again, "events", "renamed")).toEqual(["event"]);
  });
}
