/** Each file in `formats/` was written by the release that introduced that format, with the same few calls. */
import { afterEach, expect, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ALL, answer, bytes, job, minions, owed } from "./samples.ts";
import { Site } from "./site.ts";
import { sqliteSite } from "./sqlite-site.ts";

const FORMATS = join(import.meta.dir, "formats");

afterEach(Site.closeAll);

test.each(readdirSync(FORMATS))("the store %s opens whole, and can be used", async (name) => {
  const { site, folder, path } = sqliteSite();
  mkdirSync(folder);
  writeFileSync(path, Bun.gunzipSync(readFileSync(join(FORMATS, name))));
  const store = await site.open();

  expect(await store.publishesAfter(0, site.nowMs, ALL)).toMatchObject([{ jid: "1", load: bytes("load of 1") }]);
  expect(minions(await store.returnsOf("1", "", ALL))).toEqual(["db", "web"]);
  expect(await owed(store)).toEqual(["web did 1", "db did 1"]);
  expect([await owed(store, "control"), await owed(store, "events")]).toEqual([["forecast"], ["event"]]);
  expect([await store.value("name"), await store.cursor("peer")]).toEqual(["value", 5]);

  expect(await store.addReturns([answer("1", "web"), answer("1", "mail")])).toEqual(["duplicate", "stored"]);
  await store.addPublish(job("2", { plan: bytes("plan") }));
  await store.putRecords("kind", [["name", bytes("value")]]);
  await store.close();
  const again = await site.open();
  expect((await again.publishesAfter(0, 0, ALL)).at(-1)?.plan).toEqual(bytes("plan"));
  expect(await again.recordsAfter("kind", "", ALL)).toEqual([["name", bytes("value")]]);
});
