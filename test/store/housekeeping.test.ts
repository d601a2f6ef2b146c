import { afterEach, expect, test } from "bun:test";
import { keepHouse } from "../../src/store/housekeeping.ts";
import type { Store } from "../../src/store/store.ts";
import { rig } from "../flow/rig.ts";
import { until } from "../support/until.ts";
import { ALL, answers, deliver, HOUR } from "./samples.ts";
import { Site } from "./site.ts";
import { sqliteSite } from "./sqlite-site.ts";

afterEach(Site.closeAll);

/** Runs one round of housekeeping, and gives the first warning that holds `text`. */
function warningOf(store: Store, text: string) {
  const { clock, context, log } = rig();
  keepHouse(context, store);
  clock.pass(2000);
  return until(`a warning of "${text}"`, () => log.lines.find(({ message }) => message.includes(text)), 4000);
}

test("a filling store is warned of, and pruned through as many steps as it takes", async () => {
  const { site } = sqliteSite();
  const store = await site.open({ bytesMax: 3_000_000, upstreams: [] });
  await store.addReturns(answers("1", 2500, 900));
  expect(await warningOf(store, "store is filling up")).toMatchObject({ limit: 3_000_000 });
  site.nowMs += HOUR;
  expect(await warningOf(store, "pruned delivered jobs early")).toMatchObject({ count: 1 });
  expect(await store.returnsOf("1", "", ALL)).toEqual([]);
});

test("returns that are given up are warned of", async () => {
  const { site } = sqliteSite();
  const store = await site.open({ keepMs: HOUR });
  await store.addReturns(answers("1", 2));
  await deliver(store, "returns", "top", ["m0", "m1"]);
  site.nowMs += 2 * HOUR;
  expect(await warningOf(store, "gave up on returns")).toMatchObject({ count: 2 });
});

test("an outbox is warned of before it sheds anything, and so is one whose master has left the config", async () => {
  const { site } = sqliteSite();
  const store = await site.open({ outboxBytesMax: 100_000 });
  await store.addReturns(answers("1", 1, 45_000));
  expect(await warningOf(store, "outbox is filling up")).toMatchObject({ master: "top" });
  expect(await store.addEvents([{ body: Buffer.from("event") }])).toEqual(["stored"]);
  await store.close();
  expect(await warningOf(await site.open({ upstreams: [] }), "no longer names")).toMatchObject({ master: "top" });
});
