import { expect, test } from "bun:test";
import type { LogPage } from "../../../src/store/store.ts";
import { ALL, answer, answers, bytes, HOUR, job, known, pruneAll } from "../samples.ts";
import type { NewSite } from "../site.ts";

const named = ({ entries }: LogPage) => entries.map(({ jid, minion }) => `${jid} ${minion ?? "new"}`);

export function jobLogCases(newSite: NewSite): void {
  test("the log has each job and return once, in commit order, across a reopening", async () => {
    const site = newSite();
    const store = await site.open();
    const start = await store.logEnd();
    await store.addPublish(job("1", { forecast: bytes("forecast") }));
    await store.addReturns([answer("1", "web"), answer("unknown", "db")]);
    await store.addPublish(job("2"));
    await store.addPublish(job("1"));
    await store.addReturns([answer("1", "web"), answer("1", "db")]);
    const first = await store.logAfter(start, ["*"], { items: 3, bytes: 1e6 });
    expect([named(first), first.more]).toEqual([["1 new", "1 web", "unknown db"], true]);
    expect(first.entries.map(({ body, forecast }) => [String(body), forecast && String(forecast)])).toEqual([
      ["load of 1", "forecast"],
      ["web did 1", null],
      ["db did unknown", null],
    ]);
    await store.close();

    const again = await site.open();
    const rest = await again.logAfter(first.cursor, ["*"], ALL);
    expect([named(rest), rest.more, rest.cursor]).toEqual([["2 new", "1 db"], false, await again.logEnd()]);
    expect(await again.logAfter(rest.cursor, ["*"], ALL)).toMatchObject({ entries: [], cursor: rest.cursor });
  });

  test("the log passes over tags that are not wanted, a bounded number at a time", async () => {
    const store = await newSite().open();
    const large = Buffer.alloc(3 * 1024 * 1024, 1);
    await store.addReturns([...answers("1", 1500), answer("1", "web", { body: large })]);
    const first = await store.logAfter(0, ["salt/job/*/ret/w*"], ALL);
    expect([named(first), first.more]).toEqual([[], true]);
    const second = await store.logAfter(first.cursor, ["salt/job/*/ret/w*"], ALL);
    expect([named(second), second.more]).toEqual([["1 web"], false]);
    expect(second.entries[0]?.body.equals(large)).toBe(true);
    expect((await store.logAfter(0, ["*"], { items: 100, bytes: 25 })).entries).toHaveLength(3);
  });

  test("a write of a job or a return wakes the log's watchers", async () => {
    const store = await newSite().open();
    let woken = 0;
    store.watch("log", () => woken++);
    await store.addPublish(job("1"));
    await store.addReturns([answer("1", "web")]);
    expect(woken).toBe(2);
  });

  test.each([{ keepMs: HOUR }, { keepDelivered: false }])(
    "with %j, what a follower lacks is spared",
    async (options) => {
      const site = newSite();
      const store = await site.open({ ...options, upstreams: [] });
      await store.addPublish(job("1"));
      let cursor = await store.logEnd();
      store.spare(() => cursor);
      await store.addReturns([answer("1", "web")]);
      site.nowMs += 2 * HOUR;
      await pruneAll(store);
      expect(named(await store.logAfter(cursor, ["*"], ALL))).toEqual(["1 web"]);

      cursor = await store.logEnd();
      await pruneAll(store);
      const lost = (await known(store, "1")).length * 2;
      expect(await store.logAfter(0, ["*"], ALL)).toMatchObject({ entries: [], lost });
    },
  );

  test("a follower that is stuck does not keep a store full", async () => {
    const site = newSite();
    const store = await site.open({ bytesMax: 2 * 1024 * 1024, upstreams: [] });
    store.spare(() => 0);
    await store.addReturns(answers("1", 16, 100_000));
    site.nowMs += HOUR;
    await pruneAll(store);
    const page = await store.logAfter(0, ["*"], ALL);
    expect([named(page), page.lost]).toEqual([[], 16]);
  });
}
