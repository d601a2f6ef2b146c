import { expect, test } from "bun:test";
import { ALL, answer, asked, at, bytes, deliver, job, owed, START_MS } from "../samples.ts";
import type { NewSite } from "../site.ts";

const jids = (publishes: { jid: string }[]) => publishes.map(({ jid }) => jid).join(" ");

export function jobCases(newSite: NewSite): void {
  test("a job is stored once, and read back by cursor", async () => {
    const store = await newSite().open();
    expect(await store.lastPublish()).toBe(0);
    expect(await store.addPublish(job("1"))).toEqual({ outcome: "new", jid: "1" });
    expect(await store.addPublish(job("1"))).toEqual({ outcome: "repeat", jid: "1" });
    const seq = await store.lastPublish();
    expect(await store.publishesAfter(0, 0, ALL)).toEqual([
      { seq, jid: "1", load: bytes("load of 1"), deadline: START_MS + 5000, plan: null },
    ]);
    expect(await store.publishesAfter(seq, 0, ALL)).toEqual([]);
    expect([await store.jobLoad("1"), await store.jobLoad("2")]).toEqual([bytes("load of 1"), undefined]);
  });

  test("a job that comes again with more targets is published again, under its first record", async () => {
    const store = await newSite().open();
    await store.addPublish(job("1"));
    expect(await store.addPublish(job("1", { target: "db", load: bytes("db") }))).toEqual({ outcome: "new", jid: "1" });
    expect(await store.publishesAfter(0, 0, ALL)).toMatchObject([{ jid: "1" }, { jid: "1", load: bytes("db") }]);
    expect(await store.jobLoad("1")).toEqual(bytes("load of 1"));
    expect([await store.jobLoad("1", "db"), await store.jobLoad("1", "other")]).toEqual([
      bytes("db"),
      bytes("load of 1"),
    ]);
  });

  test("a plan that the reader has is left out, and takes no room in the page", async () => {
    const store = await newSite().open();
    for (const jid of ["a", "b"]) await store.addPublish(job(jid, { plan: Buffer.alloc(1000) }));
    const limits = { ...ALL, bytes: 500 };
    const first = await store.publishesAfter(0, 0, limits);
    expect(first.map(({ plan }) => plan?.length)).toEqual([1000]);
    const again = await store.publishesAfter(
      0,
      0,
      limits,
      first.map(({ seq }) => seq),
    );
    expect(again.map(({ plan }) => plan?.length)).toEqual([undefined, 1000]);
  });

  test("a job is owed until its returns are delivered or set aside", async () => {
    const store = await newSite().open();
    await store.addReturns([answer("1", "web"), answer("1", "db")]);
    expect([await store.owes("1"), await store.owes("2")]).toEqual([true, false]);
    await deliver(store, "returns", "top", ["db"]);
    expect(await store.owes("1")).toBe(false);
  });

  test("a job at a position that was passed is not published", async () => {
    const store = await newSite().open();
    await store.addPublish(asked("1", at(5)));
    expect(await store.addPublish(asked("1", { target: "db", ...at(5) }))).toEqual({ outcome: "repeat", jid: "1" });
    await store.addPublish(asked("2", at(4)));
    await store.addPublish(asked("3", at(4, "another peer")));
    expect(jids(await store.publishesAfter(0, 0, ALL))).toBe("1 3");
    expect(await store.cursor("peer")).toBe(5);
  });

  test("another job with the same jid gets its alias, and each upstream sees its own jid", async () => {
    const store = await newSite().open({ upstreams: ["top", "other"] });
    const clash = job("1", { upstream: "other", identity: "another", alias: "9", load: bytes("another") });
    await store.addPublish(asked("1"));
    expect(await store.addPublish(clash)).toEqual({ outcome: "new", jid: "9" });
    expect(await store.addPublish({ ...clash, alias: "10" })).toEqual({ outcome: "repeat", jid: "9" });
    expect(jids(await store.publishesAfter(0, 0, ALL))).toBe("1 9");
    await store.addReturns([answer("1", "web"), answer("9", "web")]);
    expect(await store.readOutbox("top", "returns", 0, ALL)).toMatchObject([{ jid: "1", body: bytes("web did 1") }]);
    expect(await store.readOutbox("other", "returns", 0, ALL)).toMatchObject([{ jid: "1", body: bytes("web did 9") }]);
  });

  test("a job that comes after one of its returns takes it over, and has a caller waiting", async () => {
    const store = await newSite().open();
    await store.addReturns([answer("1", "web")]);
    expect(await store.addPublish(asked("1", { forecast: bytes("forecast") }))).toEqual({ outcome: "new", jid: "1" });
    expect(await store.readOutbox("top", "returns", 0, ALL)).toMatchObject([{ minion: "web", load: null }]);
    expect(await owed(store, "control")).toEqual(["forecast"]);
    expect(await store.jobLoad("1")).toEqual(bytes("load of 1"));
  });

  test("expired jobs are left out, wherever they are in the log", async () => {
    const store = await newSite().open();
    for (const [jid, ms] of Object.entries({ a: 10, b: 30.5, c: 20, d: 40 })) {
      await store.addPublish(job(jid, { deadline: START_MS + ms }));
    }
    expect(jids(await store.publishesAfter(0, START_MS + 20, ALL))).toBe("b d");
    expect(jids(await store.publishesAfter(0, START_MS + 30.25, ALL))).toBe("b d");
    expect(await store.publishesAfter(0, START_MS + 40, ALL)).toEqual([]);
  });

  test("a page of jobs ends at its count, or with the one that passes its bytes", async () => {
    const store = await newSite().open();
    await Promise.all(["a", "b", "c", "d"].map((jid) => store.addPublish(job(jid, { load: Buffer.alloc(100) }))));
    const page = await store.publishesAfter(0, 0, { ...ALL, items: 3 });
    expect(jids(page)).toBe("a b c");
    expect(jids(await store.publishesAfter(page[0]?.seq ?? 0, 0, { ...ALL, bytes: 150 }))).toBe("b c");
    expect(jids(await store.publishesAfter(0, 0, { ...ALL, bytes: 1 }))).toBe("a");
  });

  test("no upstream hears of a local job", async () => {
    const store = await newSite().open();
    await Promise.all([store.addPublish(job("quiet", { local: true })), store.addPublish(job("told"))]);
    await store.addReturns([answer("quiet", "web"), answer("told", "web")]);
    expect(await owed(store)).toEqual(["web did told"]);
  });

  test("a job's forecasts, and who has not returned, can be read without its returns", async () => {
    const store = await newSite().open();
    await Promise.all([store.addPublish(job("1", { forecast: bytes("first") })), store.addPublish(job("2"))]);
    await store.addForecasts([{ jid: "1", body: bytes("second") }]);
    await store.addReturns([answer("1", "web"), answer("2", "db"), answer("1", "7")]);
    expect(await store.forecastsOf("1")).toEqual([bytes("first"), bytes("second")]);
    expect(await store.unreturned("1", ["web", "db", "7", "07", 'ü"'])).toEqual(["db", "07", 'ü"']);
  });

  test("jobs are listed a page at a time, the newest first", async () => {
    const store = await newSite().open();
    for (const jid of ["a", "b", "c"]) await store.addPublish(job(jid));
    const page = await store.jobsBefore(Number.MAX_SAFE_INTEGER, { ...ALL, items: 2 });
    expect(page).toMatchObject([{ jid: "c", load: bytes("load of c") }, { jid: "b" }]);
    expect(jids(await store.jobsBefore(page[1]?.seq ?? 0, ALL))).toBe("a");
  });

  test("a job says whether a master above sent it, and whether it has a return", async () => {
    const store = await newSite().open({ upstreams: ["top"] });
    await Promise.all([store.addPublish(asked("above")), store.addPublish(job("here"))]);
    await store.addReturns([answer("here", "web")]);
    expect(await store.job("above")).toMatchObject({ load: bytes("load of above"), asked: 1, answered: 0 });
    expect(await store.job("here")).toMatchObject({ asked: 0, answered: 1 });
    expect(await store.job("unknown")).toBeUndefined();
  });

  test("a forecast is kept once, and goes only to an upstream that asked", async () => {
    const store = await newSite().open({ upstreams: ["top", "other"] });
    await Promise.all([store.addPublish(asked("1")), store.addPublish(job("local"))]);
    const forecast = (jid: string, text: string, rest = {}) => ({ jid, body: bytes(text), ...rest });
    expect(
      await store.addForecasts([
        forecast("1", "a", at(1)),
        forecast("1", "a"),
        forecast("1", "passed", at(1)),
        forecast("unknown", "b", at(2)),
        forecast("local", "c"),
      ]),
    ).toEqual(["stored", "duplicate", "duplicate", "duplicate", "stored"]);
    expect(await store.cursor("peer")).toBe(2);
    expect(await store.readOutbox("top", "control", 0, ALL)).toMatchObject([
      { jid: "1", minion: null, body: bytes("a") },
    ]);
    expect(await owed(store, "control", "other")).toEqual([]);
    expect((await store.follow("local", 0, ALL))?.forecasts).toEqual([bytes("c")]);
  });
}
