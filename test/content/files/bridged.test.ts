import { expect, test } from "bun:test";
import { FileChanged } from "../../../src/content/files/backend.ts";
import { BridgedBackend, type KeptAnswer } from "../../../src/content/files/bridged/bridged.ts";
import { tellsOfUpdate, UPDATE_FAILED, Updates } from "../../../src/content/files/bridged/updates.ts";
import { Lru } from "../../../src/content/files/lru.ts";
import { SERVED_OLD } from "../../../src/content/files/patience.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { settled } from "../../flow/manual-clock.ts";
import { hashOf, makeContext } from "./site.ts";

/** In place of Salt, a backend with one file whose name and text are `salt.version`. */
function makeBackend(bytesMax = 100_000) {
  const context = makeContext();
  const salt = { version: "one", broken: false, held: Promise.resolve(), calls: [] as Record<string, unknown>[] };
  async function ask(task: string, packed: Buffer): Promise<Buffer> {
    const { offset = 0, length = 0, ...args } = unpack(packed) as { offset?: number; length?: number; hsum?: string };
    const { version, broken } = salt;
    salt.calls.push({ task, ...args });
    await salt.held;
    if (broken) throw new Error("the worker died");
    if (task === "file_updates.update") return pack([60, 90]);
    if (task === "files.read" && args.hsum !== hashOf(version).hsum) return pack(null);
    if (task === "files.read") return pack(Buffer.from(version).subarray(offset, offset + length));
    if (task === "files.find") return pack({ path: "/cache/a", rel: "a", stat: [0o100644], hash: hashOf(version) });
    return pack({ files: [version], directories: [], emptyDirectories: [], links: null });
  }
  const kept = new Lru<KeptAnswer>(bytesMax);
  const backend = new BridgedBackend(context, "gitfs", { bridge: { ask }, kept, pieceBytes: 2 });
  const list = (environment = "base") => backend.list(environment, "files");
  const read = async (offset: number) =>
    String(await (await backend.find({ environment: "base", path: "a" }))?.read(offset, 100));
  async function pass(ms: number): Promise<void> {
    for (let left = ms; left >= 0; left -= 250) {
      await settled();
      context.io.clock.pass(Math.min(left, 250));
    }
  }
  return { ...context, salt, backend, kept, list, read, pass, updates: new Updates(context, { ask }, backend) };
}

test("many askers share one call, and its answer lasts until the backend updates", async () => {
  const { salt, backend, list, read } = makeBackend();
  const look = () => Promise.all([list(), list(), read(0), read(1), read(2), read(3)]);
  expect(await look()).toEqual([["one"], ["one"], "on", "n", "e", ""]);
  salt.version = "two";
  expect(await look()).toContainEqual(["one"]);
  expect(salt.calls).toHaveLength(4);
  backend.updated();
  expect(await look()).toEqual([["two"], ["two"], "tw", "w", "o", ""]);
});

test("a file gives the pieces of its own version, or none", async () => {
  const { salt, backend, read } = makeBackend();
  const file = await backend.find({ environment: "base", path: "a" });
  await file?.read(0, 2);
  salt.version = "two";
  await expect(file?.read(2, 2)).rejects.toThrow(FileChanged);
  expect([String(await file?.read(0, 2)), await read(0)]).toEqual(["on", "tw"]);
});

test("a call that began before an update answers nobody who asks after it", async () => {
  const { salt, backend, list } = makeBackend();
  const hold = Promise.withResolvers<void>();
  salt.held = hold.promise;
  const early = list();
  Object.assign(salt, { version: "two", held: undefined });
  backend.updated();
  expect(await list()).toEqual(["two"]);
  hold.resolve();
  expect([await early, await list(), salt.calls.length]).toEqual([["one"], ["two"], 2]);
});

test("when the backend fails, the last good answer is served", async () => {
  const { salt, backend, list, log } = makeBackend();
  await list();
  salt.broken = true;
  backend.updated();
  expect(await list()).toEqual(["one"]);
  expect(log.lines).toMatchObject([{ message: SERVED_OLD, backend: "gitfs", cause: "the worker died" }]);
  Object.assign(salt, { broken: false, version: "two" });
  expect(await list()).toEqual(["two"]);
});

test("without a good answer it is tried again, and at last fails", async () => {
  const { salt, list, pass } = makeBackend();
  salt.broken = true;
  const healed = list();
  await pass(5000);
  salt.broken = false;
  await pass(5000);
  expect(await healed).toEqual(["one"]);
  salt.broken = true;
  const failed = list("dev").catch(String);
  await pass(60_000);
  expect(await failed).toBe("Error: the worker died");
});

test("what is kept stays within its limit", async () => {
  const { salt, kept, list } = makeBackend(2000);
  for (const environment of "abcdefga") await list(environment);
  expect(kept.size).toBeWithin(1000, 2001);
  expect(salt.calls).toHaveLength(8);
});

test("an environment that could lead out of Salt's cache never reaches Salt", async () => {
  const { salt, backend, list } = makeBackend();
  for (const environment of ["../x", "/x", "", "--output=x"]) {
    expect([await list(environment), await backend.find({ environment, path: "a" })]).toEqual([[], undefined]);
  }
  expect(salt.calls).toEqual([]);
  expect(await list("feature/x")).toEqual(["one"]);
});

test("all sources are updated until that succeeds, and then each at its interval", async () => {
  const { salt, updates, pass, life, log } = makeBackend();
  salt.broken = true;
  const running = updates.run();
  await pass(500);
  salt.broken = false;
  await pass(125_000);
  expect(salt.calls.map(({ interval }) => interval)).toEqual([null, null, 60, 90, 60]);
  expect(log.messages).toEqual([UPDATE_FAILED]);
  await life.end();
  await running;
});

test.each([
  ["salt/run/1/ret", "runner.fileserver.update", true],
  ["salt/run/1/ret", "runner.fileserver.clear_file_list_cache", true],
  ["salt/fileserver/gitfs/update", "", true],
  ["salt/run/1/new", "runner.fileserver.update", false],
  ["salt/run/1/ret", "runner.fileserver.envs", false],
  ["salt/fileserver/roots/update", "", false],
])("%s of %p tells of an update: %p", (tag, fun, expected) => {
  expect(tellsOfUpdate({ tag, data: pack({ fun }) })).toBe(expected);
});
