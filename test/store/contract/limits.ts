import { expect, test } from "bun:test";
import type { Store } from "../../../src/store/store.ts";
import { ALL, answer, answers, asked, at, bytes, deliver, job, known, MINUTE, owed, pruneAll } from "../samples.ts";
import type { NewSite } from "../site.ts";

const OUTBOX = { outboxBytesMax: 100_000 };
const bulk = (jid: string, minion: string, size: number) => answer(jid, minion, { body: Buffer.alloc(size) });

/** Adds returns to job 1 until one is refused, and lists each change in what else is taken. */
async function stagesOfFilling(store: Store, size: number): Promise<string[]> {
  const stages = new Set<string>();
  await store.addPublish(asked("1"));
  for (let step = 0; step < 100; step++) {
    const [[event], { outcome }, [returned]] = await Promise.all([
      store.addEvents([{ body: bytes("event") }]),
      store.addPublish(asked(`job ${step}`)),
      store.addReturns([bulk("1", `m${step}`, size)]),
    ]);
    stages.add(`event ${event}, job ${outcome}, return ${returned}`);
    if (returned === "full") break;
  }
  return [...stages];
}

export function limitCases(newSite: NewSite): void {
  test.each([
    ["outbox", OUTBOX, 8000],
    ["store", { bytesMax: 2_000_000 }, 60_000],
  ])("a filling %s sheds events, then refuses jobs, and only then returns", async (_what, settings, size) => {
    expect(await stagesOfFilling(await newSite().open(settings), size)).toEqual([
      "event stored, job new, return stored",
      "event shed, job new, return stored",
      "event shed, job full, return stored",
      "event shed, job full, return full",
    ]);
  });

  test("a refused return stops the call and the cursor, and is taken once there is room", async () => {
    const store = await newSite().open(OUTBOX);
    await store.addPublish(asked("1"));
    const batch = [bulk("1", "a", 100_000), answer("1", "b"), answer("2", "c")].map((r, i) => ({ ...r, ...at(i) }));
    expect(await store.addReturns(batch)).toEqual(["stored", "full", "full"]);
    expect(await store.cursor("peer")).toBe(0);
    expect(await store.addReturns([answer("1", "a")])).toEqual(["duplicate"]);
    await deliver(store);
    expect(await store.addReturns(batch)).toEqual(["duplicate", "stored", "stored"]);
  });

  test("a refused job is still refused when the call is repeated, and a running one may gain targets", async () => {
    const store = await newSite().open(OUTBOX);
    await store.addPublish(asked("1"));
    await store.addReturns([bulk("1", "web", 90_000)]);
    expect(await store.addPublish(asked("2", at(1)))).toEqual({ outcome: "full" });
    expect(await store.addPublish(asked("2", at(1)))).toEqual({ outcome: "full" });
    expect(await known(store, "2")).toEqual([]);
    expect(await store.addPublish(asked("1", { target: "db" }))).toEqual({ outcome: "new", jid: "1" });
  });

  test("one full outbox holds up neither another upstream nor local jobs, which are counted", async () => {
    const site = newSite();
    const store = await site.open({ ...OUTBOX, upstreams: ["top", "other"] });
    await store.addPublish(asked("1"));
    await store.addReturns([bulk("1", "web", 100_000)]);
    await Promise.all([store.addPublish(job("2", { upstream: "other" })), store.addPublish(job("local"))]);
    await store.addReturns([answer("2", "web"), answer("local", "web")]);
    expect(await store.addEvents([{ body: bytes("event") }])).toEqual(["shed"]);
    expect(await owed(store, "returns", "other")).toEqual(["web did 2", "web did local"]);
    expect(await owed(store, "events", "other")).toEqual(["event"]);
    expect(await store.readOutbox("top", "returns", 0, ALL)).toHaveLength(1);
    expect(site.log.lines).toMatchObject([{ message: expect.stringContaining("kept local"), count: 1 }]);
  });

  test("a return for a job that an upstream may have sent is never kept local", async () => {
    const store = await newSite().open(OUTBOX);
    await store.addPublish(asked("1"));
    await store.addReturns([bulk("1", "web", 90_000)]);
    expect(await store.addReturns([bulk("pruned", "web", 20_000), answer("other", "web")])).toEqual(["stored", "full"]);
    expect(await store.readOutbox("top", "returns", 0, ALL)).toMatchObject([{ jid: "1" }, { jid: "pruned" }]);
  });

  test("returns for a full outbox are taken while another has room, since they share the lanes below", async () => {
    const store = await newSite().open({ ...OUTBOX, upstreams: ["top", "other"] });
    await Promise.all([store.addPublish(asked("1")), store.addPublish(job("2", { upstream: "other" }))]);
    const returns = [bulk("1", "web", 200_000), answer("1", "db"), bulk("2", "web", 200_000), answer("1", "mail")];
    expect(await store.addReturns(returns)).toEqual(["stored", "stored", "stored", "full"]);
  });

  test("one commit cannot take the store far past its limit", async () => {
    const store = await newSite().open({ bytesMax: 1_000_000, upstreams: [] });
    const outcomes = await store.addReturns(["a", "b", "c"].map((minion) => bulk("1", minion, 600_000)));
    expect(outcomes).toEqual(["stored", "stored", "full"]);
  });

  test("what is set aside blocks nothing", async () => {
    const store = await newSite().open(OUTBOX);
    await store.addReturns([bulk("1", "web", 200_000)]);
    await deliver(store, "backlog", "top", ["web"]);
    expect(await store.addReturns([answer("1", "db")])).toEqual(["stored"]);
  });

  test("a return for several upstreams takes its room once", async () => {
    const store = await newSite().open({ upstreams: ["top", "second", "third"] });
    const before = (await store.usage()).bytes;
    await store.addReturns([bulk("1", "web", 1_000_000)]);
    expect((await store.usage()).bytes - before).toBeWithin(900_000, 1_500_000);
  });

  test("a peer that keeps retrying does not keep a full store from making room", async () => {
    const site = newSite();
    const store = await site.open({ bytesMax: 1_000_000, upstreams: [] });
    await store.addReturns(answers("1", 12, 100_000));
    const retry = () => store.addReturns([answer("1", "m0"), answer("1", "waiting")]);
    site.nowMs += MINUTE;
    expect(await retry()).toEqual(["duplicate", "full"]);
    await pruneAll(store);
    expect((await retry())[1]).toBe("stored");
  });
}
