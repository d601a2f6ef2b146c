import { afterEach, expect, spyOn, test } from "bun:test";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fingerOf } from "../../src/fleet/finger.ts";
import { Keys } from "../../src/fleet/keys.ts";
import { type Context, closeContext, openContext } from "../../src/flow/context.ts";
import { system } from "../../src/io/system.ts";
import { RecordedLog } from "../observe/recorded-log.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { until } from "../support/until.ts";

let context: Context;

/** Nothing is watched, as when the system has run out of watches. */
async function openKeys(files: Record<string, string>, auto_accept = false) {
  const pki_dir = scratchFolder();
  writeFiles(pki_dir, files);
  const io = { ...system, files: { ...system.files, watch: () => () => {} } };
  context = openContext(io, new RecordedLog(), { memory: 1e6, stall_seconds: 30 });
  const keys = await Keys.open(context, { pki_dir }, async () => (auto_accept ? "accepted" : "pending"));
  const revoked: string[] = [];
  keys.onRevoked((id) => revoked.push(id));
  const filed = () =>
    readdirSync(pki_dir, { recursive: true })
      .filter((name) => name.includes("/"))
      .sort();
  return { keys, pki_dir, revoked, filed };
}

afterEach(async () => {
  await context.life.end();
  closeContext(context);
});

test.each([
  [{}, false, "pending", ["minions_pre/web"]],
  [{}, true, "accepted", ["minions/web"]],
  [{ "minions_pre/web": "KEY" }, true, "accepted", ["minions/web"]],
  [{ "minions/web": "KEY\r\n" }, false, "accepted", ["minions/web"]],
  [{ "minions/web": "OTHER" }, true, "denied", ["minions/web", "minions_denied/web"]],
  [{ "minions_pre/web": "OTHER" }, true, "denied", ["minions_denied/web", "minions_pre/web"]],
  [{ "minions_rejected/web": "OTHER" }, true, "rejected", ["minions_rejected/web"]],
] as const)("with %j and auto_accept %p, a key is %s", async (files, autoAccept, verdict, after) => {
  const { keys, filed } = await openKeys(files, autoAccept);
  expect(await keys.judge("web", "KEY")).toBe(verdict);
  expect(filed()).toEqual([...after]);
  expect(keys.holds("web", "KEY")).toBe(verdict === "accepted");
});

test("of two keys that claim a new id at once, one wins", async () => {
  const { keys } = await openKeys({}, true);
  expect(await Promise.all([keys.judge("web", "A"), keys.judge("web", "B")])).toEqual(["accepted", "denied"]);
});

test("a refresh finds what was added and removed", async () => {
  const { keys, pki_dir, revoked } = await openKeys({ "minions/web": "A" });
  const before = await keys.fingerprint();
  rmSync(join(pki_dir, "minions/web"));
  writeFiles(pki_dir, { "minions/db": "B" });
  await keys.refresh();
  expect([[...keys.ids()], revoked]).toEqual([["db"], ["web"]]);
  expect(await keys.fingerprint()).not.toBe(before);
});

test("refreshes during a listing share one more, which finds what the first missed", async () => {
  const { keys, pki_dir } = await openKeys({});
  const { files } = context.io;
  const listed = Promise.withResolvers<void>();
  const mayEnd = Promise.withResolvers<void>();
  const list = spyOn(files, "list").mockImplementationOnce(async (folder) => {
    const entries = await system.files.list(folder);
    listed.resolve();
    await mayEnd.promise;
    return entries;
  });
  writeFiles(pki_dir, { "minions/web": "A" });
  void keys.refresh();
  await listed.promise;
  writeFiles(pki_dir, { "minions/db": "B" });
  const later = Array.from({ length: 20 }, () => keys.refresh().then(() => keys.has("db")));
  mayEnd.resolve();
  expect(await Promise.all(later)).not.toContain(false);
  expect(list.mock.calls.length).toBeLessThan(10);
});

test("a key that was replaced is revoked", async () => {
  const { keys, pki_dir, revoked } = await openKeys({ "minions/web": "A" });
  await keys.judge("web", "A");
  writeFiles(pki_dir, { "minions/web": "B" });
  expect(await keys.judge("web", "B")).toBe("accepted");
  expect([keys.holds("web", "A"), revoked]).toEqual([false, ["web"]]);
});

test("watchers hear of a key that comes, is replaced or goes, but not of a sign-in with a known one", async () => {
  const { keys, pki_dir } = await openKeys({}, true);
  const heard: (string | undefined)[] = [];
  keys.watch((id) => heard.push(keys.fingerOf(id)));
  const [first, second] = ["A", "B"].map((line) => `BEGIN\n${line}\nEND`) as [string, string];
  for (const _signIn of [1, 2]) await keys.judge("web", first);
  writeFiles(pki_dir, { "minions/web": second });
  await keys.acceptedKey("web");
  rmSync(join(pki_dir, "minions/web"));
  await keys.refresh();
  expect(heard).toEqual([fingerOf(first), undefined, fingerOf(second), undefined]);
});

test("keys are read only when that is asked for, and from then on each new one is", async () => {
  const { keys, pki_dir } = await openKeys({ "minions/web": "A" });
  expect(keys.fingerOf("web")).toBeUndefined();
  keys.readAll();
  expect(await until("the key to be read", () => keys.fingerOf("web"))).toBe(fingerOf("A"));
  writeFiles(pki_dir, { "minions/db": "B" });
  await keys.refresh();
  await until("the new key to be read", () => keys.fingerOf("db"));
});
