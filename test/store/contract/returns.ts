import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import type { PageLimits, Progress, Store } from "../../../src/store/store.ts";
import { compact } from "../../../src/wire/compact.ts";
import { ALL, answer, answers, asked, at, bytes, job, known, MINUTE, minions, owed } from "../samples.ts";
import type { NewSite } from "../site.ts";

async function pagesOf(store: Store, jid: string, limits: PageLimits, cursor = 0): Promise<Progress[]> {
  const page = await store.follow(jid, cursor, limits);
  if (!page) throw new Error(`job ${jid} is unknown`);
  return [page, ...(page.more ? await pagesOf(store, jid, limits, page.cursor) : [])];
}

export function returnCases(newSite: NewSite): void {
  test.each([0, 1, 100_000])("a body of %d bytes comes back whole, by every read", async (size) => {
    const store = await newSite().open();
    const stored = { minion: "wéb ☃ '\"%", body: randomBytes(size) };
    await store.addReturns([{ jid: "1", ...stored }]);
    const [item] = await store.readOutbox("top", "returns", 0, ALL);
    const reads = [item, (await store.returnsOf("1", "", ALL))[0], (await store.follow("1", 0, ALL))?.returns[0]];
    expect(reads.map((read) => [read?.minion, read?.body.equals(stored.body)])).toEqual(
      Array(3).fill([stored.minion, true]),
    );
  });

  test("a compact body is owed as it is, and read back expanded, in pages that count what it expands to", async () => {
    const store = await newSite().open();
    const plain = Buffer.alloc(50_000, "a state");
    await store.addReturns(["a", "b", "c"].map((minion) => answer("1", minion, { body: compact(plain) })));
    const limits = { items: 100, bytes: 60_000 };
    const bodies = (page: { body: Buffer }[] = []) => page.map(({ body }) => body);
    expect(bodies(await store.readOutbox("top", "returns", 0, limits))).toEqual(Array(3).fill(compact(plain)));
    expect(bodies(await store.returnsOf("1", "", limits))).toEqual([plain, plain]);
    expect((await pagesOf(store, "1", limits)).map(({ returns }) => bodies(returns))).toEqual([
      [plain, plain],
      [plain],
    ]);
  });

  test("the first return of a minion for a job stands", async () => {
    const store = await newSite().open();
    const second = answer("1", "web", { body: bytes("second") });
    expect(await store.addReturns([answer("1", "web"), second, answer("2", "web")])).toEqual([
      "stored",
      "duplicate",
      "stored",
    ]);
    expect(await store.addReturns([second])).toEqual(["duplicate"]);
    expect(await owed(store)).toEqual(["web did 1", "web did 2"]);
  });

  test("a return at a position that was passed is a duplicate if its job is gone, in that numbering alone", async () => {
    const store = await newSite().open();
    const first = [answer("1", "a", at(5)), answer("gone", "b", at(5)), answer("1", "a", at(8))];
    expect(await store.addReturns(first)).toEqual(["stored", "duplicate", "duplicate"]);
    expect(await store.cursor("peer")).toBe(8);
    const later = [answer("2", "c", at(7)), answer("1", "d", at(7, "another peer"))];
    expect(await store.addReturns(later)).toEqual(["duplicate", "stored"]);
    expect(await known(store, "1", "2")).toEqual(["1"]);
  });

  test("a return that was refused is stored if it comes again, though later ones have passed it", async () => {
    const store = await newSite().open();
    await store.addReturns([answer("1", "later", at(6))]);
    const again = [answer("1", "refused", at(5)), answer("1", "later", at(6))];
    expect(await store.addReturns(again)).toEqual(["stored", "duplicate"]);
  });

  test("a return without a jid is known by its identity, for as long as a minion retries", async () => {
    const site = newSite();
    const store = await site.open();
    const attempt = (jid: string, identity = "same") => answer(jid, "web", { identity });
    expect(await store.addReturns([attempt("1"), attempt("2"), attempt("3", "other")])).toEqual([
      "stored",
      "duplicate",
      "stored",
    ]);
    site.nowMs += 3 * MINUTE;
    expect(await store.addReturns([attempt("4")])).toEqual(["duplicate"]);
    site.nowMs += MINUTE;
    expect(await store.addReturns([attempt("5"), attempt("6")])).toEqual(["stored", "duplicate"]);
    expect(await known(store, "1", "2", "3", "4", "5", "6")).toEqual(["1", "3", "5"]);
  });

  test("a job that began below gets its record from the first return that has one", async () => {
    const store = await newSite().open();
    await store.addReturns([answer("1", "a")]);
    await store.addReturns([answer("1", "b", { load: bytes("record") }), answer("1", "c", { load: bytes("later") })]);
    expect(await store.jobLoad("1")).toEqual(bytes("record"));
    expect(await store.publishesAfter(0, 0, ALL)).toEqual([]);
  });

  test("following a job gives only what is new since the cursor", async () => {
    const store = await newSite().open();
    expect(await store.follow("1", 0, ALL)).toBeUndefined();
    await store.addPublish(job("1", { forecast: bytes("first") }));
    await store.addReturns([answer("1", "web"), answer("2", "other")]);
    const start = await store.follow("1", 0, ALL);
    expect(start).toMatchObject({ returns: [{ minion: "web" }], forecasts: [bytes("first")], more: false });
    expect(await store.follow("1", start?.cursor ?? 0, ALL)).toMatchObject({ returns: [], forecasts: [], more: false });
    await store.addReturns([answer("1", "db")]);
    expect(await store.follow("1", start?.cursor ?? 0, ALL)).toMatchObject({
      returns: [{ minion: "db" }],
      forecasts: [],
    });
  });

  test.each([
    [{ items: 2, bytes: 1e6 }, 2],
    [{ items: 100, bytes: 25 }, 3],
    [{ items: 100, bytes: 1 }, 1],
  ])("pages of %j give each return and forecast once, in commit order", async (limits, perPage) => {
    const store = await newSite().open();
    await store.addPublish(asked("1"));
    const returns = answers("1", 6).reverse();
    await Promise.all(
      returns.flatMap((entry) => [
        store.addReturns([entry, answer("2", entry.minion)]),
        store.addForecasts([{ jid: "1", body: bytes(entry.minion) }]),
      ]),
    );
    const pages = await pagesOf(store, "1", limits);
    expect(pages[0]?.returns).toHaveLength(perPage);
    expect(pages.flatMap((page) => minions(page.returns))).toEqual(minions(returns));
    expect(pages.flatMap((page) => page.forecasts.map(String))).toEqual(returns.map(({ minion }) => minion));
  });

  test("a return is found behind a great many of another job", async () => {
    const store = await newSite().open({ upstreams: [] });
    await store.addReturns([answer("1", "early"), ...answers("2", 10_000), ...answers("1", 2), ...answers("3", 2)]);
    expect((await pagesOf(store, "1", ALL)).flatMap((page) => minions(page.returns))).toEqual(["early", "m0", "m1"]);
  });

  test("a job's returns are listed by minion, in pages", async () => {
    const store = await newSite().open();
    await store.addReturns([...["d", "b", "a", "c"].map((minion) => answer("1", minion)), answer("2", "bb")]);
    expect(minions(await store.returnsOf("1", "", { ...ALL, items: 2 }))).toEqual(["a", "b"]);
    expect(minions(await store.returnsOf("1", "a", { ...ALL, bytes: 8 }))).toEqual(["b", "c"]);
    expect(await store.returnsOf("1", "d", ALL)).toEqual([]);
    expect(await store.returnsOf("unknown", "", ALL)).toEqual([]);
  });
}
