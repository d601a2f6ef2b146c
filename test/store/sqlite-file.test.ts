import { Database } from "bun:sqlite";
import { afterEach, expect, test } from "bun:test";
import { copyFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { StoreError } from "../../src/store/store.ts";
import { ALL, answer, answers, bytes, deliver, failureOf, MINUTE, owed, pruneAll } from "./samples.ts";
import { Site } from "./site.ts";
import { sqliteSite } from "./sqlite-site.ts";

afterEach(Site.closeAll);

const keptAside = (folder: string): string[] =>
  readdirSync(folder)
    .filter((name) => name.includes(".damaged-"))
    .map((name) => join(folder, name));

function runSql(path: string, sql: string): unknown {
  using database = new Database(path);
  return database.query(sql).values()?.[0]?.[0];
}

/** A closed store that owes some returns. */
async function used() {
  const place = sqliteSite();
  const store = await place.site.open();
  await store.addReturns(answers("1", 3));
  await store.close();
  return { ...place, id: store.id };
}

function damageTable(path: string, table: string): Buffer {
  const pageBytes = runSql(path, "PRAGMA page_size") as number;
  const page = runSql(path, `SELECT rootpage FROM sqlite_schema WHERE name = '${table}'`) as number;
  const content = readFileSync(path).fill(0xff, (page - 1) * pageBytes, page * pageBytes);
  writeFileSync(path, content);
  return content;
}

test("only the owner can read the store and its log", async () => {
  const { site, folder, path } = sqliteSite();
  await (await site.open()).setValue("key", "secret");
  expect([folder, path, `${path}-wal`].map((name) => statSync(name).mode & 0o777)).toEqual([0o700, 0o600, 0o600]);
});

test("a second opener is refused, and harms nothing", async () => {
  const { site, path } = await used();
  const store = await site.open();
  expect((await failureOf(site.open()))?.message).toBe(`cannot open the store ${path}: another process has it open`);
  expect(await store.addReturns([answer("1", "web")])).toEqual(["stored"]);
});

test.each([
  ["PRAGMA user_version = 99", "it has format 99, from a newer Brine"],
  ["PRAGMA application_id = 7", "it is another program's database"],
])("a file with %s is refused, and left as it is", async (sql, reason) => {
  const { site, folder, path } = await used();
  runSql(path, sql);
  const before = readFileSync(path);
  expect((await failureOf(site.open()))?.message).toStartWith(`cannot open the store ${path}: ${reason}`);
  expect(readFileSync(path).equals(before)).toBe(true);
  expect(readdirSync(folder)).toEqual(["store.db"]);
});

test("files as a crash leaves them hold all that was acknowledged", async () => {
  const running = sqliteSite();
  const store = await running.site.open();
  await store.addReturns([answer("1", "web")]);
  const { site, folder, path } = sqliteSite();
  mkdirSync(folder);
  for (const suffix of ["", "-wal"]) copyFileSync(running.path + suffix, path + suffix);
  expect(await owed(await site.open())).toEqual(["web did 1"]);
});

test("a store that was rolled back with its machine does not use its numbers again", async () => {
  const { site, path } = await used();
  const snapshot = readFileSync(path);
  const store = await site.open();
  await store.addEvents([{ body: bytes("forgotten") }]);
  const [sent] = await deliver(store, "events");
  await store.close();
  writeFileSync(path, snapshot);
  site.nowMs += MINUTE;
  const again = await site.open();
  await again.addEvents([{ body: bytes("new") }]);
  expect(await again.readOutbox("top", "events", sent?.seq ?? 0, ALL)).toHaveLength(1);
});

test.each<[string, (path: string) => void]>([
  ["is no database", (path) => writeFileSync(path, "not a database ".repeat(100))],
  ["was cut short", (path) => writeFileSync(path, readFileSync(path).subarray(0, 10_000))],
  ["has a damaged outbox", (path) => damageTable(path, "outbox")],
])("a file that %s is kept aside, and a store with a new id takes its place", async (_what, damage) => {
  const { site, folder, path, id } = await used();
  damage(path);
  const content = readFileSync(path);
  const store = await site.open();
  expect(store.id).not.toBe(id);
  expect(await store.addReturns(answers("1", 1))).toEqual(["stored"]);
  expect(keptAside(folder).map((name) => readFileSync(name).equals(content))).toEqual([true]);
  expect(site.log.lines).toMatchObject([{ level: "error", keptAs: keptAside(folder)[0] }]);
});

test("a second damaged file does not replace the first", async () => {
  const { site, folder, path } = await used();
  for (const text of ["first", "second"]) {
    writeFileSync(path, text.repeat(100));
    await (await site.open()).close();
  }
  const kept = keptAside(folder).map((name) => readFileSync(name, "utf8"));
  expect(kept.sort()).toEqual(["first".repeat(100), "second".repeat(100)]);
});

test("the log of a damaged file is kept with it, since it holds the newest returns", async () => {
  const running = sqliteSite();
  await (await running.site.open()).addReturns([answer("1", "newest")]);
  const { site, folder, path } = sqliteSite();
  mkdirSync(folder);
  writeFileSync(path, "not a database ".repeat(1000));
  copyFileSync(`${running.path}-wal`, `${path}-wal`);
  const store = await site.open();
  const inStore = (await owed(store)).includes("newest did 1");
  expect(inStore || keptAside(folder).some((name) => readFileSync(name).includes("newest did 1"))).toBe(true);
});

test("damage found while running stops every call, and closing moves the file aside, once", async () => {
  const { site, folder, path } = await used();
  const content = damageTable(path, "returns");
  const store = await site.open();
  expect(await failureOf(owed(store))).toBeInstanceOf(StoreError);
  await store.damaged;
  expect(await failureOf(store.setValue("name", "value"))).toBeInstanceOf(StoreError);
  await store.close();
  expect((await site.open()).id).not.toBe(store.id);
  await store.close();
  expect(keptAside(folder).map((name) => readFileSync(name).equals(content))).toEqual([true]);
});

test("without a job cache, a delivered payload is wiped from the file", async () => {
  const { site, path } = sqliteSite();
  const store = await site.open({ keepDelivered: false });
  await store.addReturns([answer("1", "web", { body: bytes("a password ".repeat(2000)) })]);
  await deliver(store);
  await store.addReturns([answer("2", "owed")]);
  site.nowMs += MINUTE;
  await pruneAll(store);
  await store.close();
  expect(["a password", "owed did 2"].map((text) => readFileSync(path).includes(text))).toEqual([false, true]);
});
