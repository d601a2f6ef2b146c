import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { KiB, MiB } from "../../../src/config/sizes.ts";
import { SERVED_OLD } from "../../../src/content/files/patience.ts";
import { NOT_CACHED } from "../../../src/content/files/upstream/answers.ts";
import { DiskCache } from "../../../src/content/files/upstream/disk-cache.ts";
import { UpstreamBackend } from "../../../src/content/files/upstream/upstream.ts";
import { files } from "../../../src/io/files.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { scratchFolder, writeFiles } from "../../support/scratch.ts";
import { until } from "../../support/until.ts";
import { hashOf, makeContext, makeSite, serve } from "./site.ts";

type Load = { cmd: string; path?: string; loc?: number };
type Interference = (load: Load) => unknown;

const away: Interference = () => Promise.reject(new Error("the top is away"));

/** A top whose replies a test may replace or hold up, and a way to start a relay on one cache folder. */
function makeTree({ limit = MiB, ageMsMax = 0, disk = files, settings = {} } = {}) {
  const top = makeSite({ file_buffer_size: 16 * KiB, ...settings });
  const folder = scratchFolder();
  const link = { asked: [] as Load[], interfere: (() => undefined) as Interference };
  async function ask(packed: Buffer): Promise<Buffer> {
    const load = unpack(packed) as Load;
    link.asked.push(load);
    const instead = await link.interfere(load);
    return instead === undefined ? top.reply(packed) : pack(instead);
  }
  async function startRelay() {
    const context = makeContext(disk);
    const cache = await DiskCache.open(disk, folder, limit);
    const backend = new UpstreamBackend(context, { masters: { ask }, cache, memoryBytesMax: MiB }, ageMsMax);
    return { ...serve([backend], top.settings), ...context, backend };
  }
  const count = (cmd: string): number => link.asked.filter((load) => load.cmd === cmd).length;
  const entries = (): string[] => readdirSync(join(folder, "entries")).map((name) => join(folder, "entries", name));
  return { top, link, folder, startRelay, count, entries };
}

const REQUESTS: [string, object][] = [
  ["_file_envs", {}],
  ...["_file_list", "_dir_list", "_file_list_emptydirs", "_symlink_list"].flatMap((cmd): [string, object][] => [
    [cmd, { prefix: "web/" }],
    [cmd, { saltenv: "dev" }],
  ]),
  ...["top.sls", "website", "|what?", "top.sls?saltenv=dev", "top.sls?index=2", "absent"].flatMap((path) =>
    ["_file_hash", "_serve_file"].map((cmd): [string, object] => [cmd, { path }]),
  ),
];

const askAll = ({ ask }: Pick<ReturnType<typeof serve>, "ask">) => Promise.all(REQUESTS.map((each) => ask(...each)));

test("a relay answers as its master does, and goes on when that is away, even after its own restart", async () => {
  const { top, link, startRelay } = makeTree();
  const expected = await askAll(top);
  const relay = await startRelay();
  expect(await askAll(relay)).toEqual(expected);
  expect(relay.log.messages).toEqual([]);
  link.interfere = away;
  expect(await askAll(relay)).toEqual(expected);
  expect(relay.log.messages).toEqual([SERVED_OLD]);
  expect(await askAll(await startRelay())).toEqual(expected);
});

test("with the master away, what was never known gets no answer", async () => {
  const { link, startRelay } = makeTree();
  const { ask } = await startRelay();
  await ask("_file_list");
  await ask("_file_hash", { path: "top.sls" });
  link.interfere = away;
  expect(await ask("_file_hash", { path: "not-in-the-list" })).toBe("");
  for (const [cmd, load] of [
    ["_dir_list", {}],
    ["_file_list", { saltenv: "dev" }],
    ["_file_hash", { path: "extra" }],
    ["_file_hash", { path: "top.sls", saltenv: "dev" }],
    ["_serve_file", { path: "top.sls" }],
  ] as const) {
    await expect(ask(cmd, load)).rejects.toThrow("the top is away");
  }
});

test("an edit at the top is seen at once, or within upstream_files_seconds", async () => {
  for (const ageMsMax of [0, 5000]) {
    const { top, startRelay } = makeTree({ ageMsMax });
    const { ask, download, io } = await startRelay();
    const look = async () => [await ask("_file_list", { prefix: "new" }), String(await download("top.sls"))];
    await look();
    writeFiles(top.folder, { "first/new": "", "first/top.sls": "edited" });
    if (ageMsMax > 0) expect(await look()).toEqual([[], "first top"]);
    io.clock.pass(ageMsMax);
    expect(await look()).toEqual([["new"], "edited"]);
  }
});

test("many askers share one download, and so do files with the same content", async () => {
  const { top, startRelay, count } = makeTree();
  const content = randomBytes(40 * KiB);
  writeFiles(top.folder, { "first/large": content, "envs/dev/twin": content });
  const { download } = await startRelay();
  expect(await Promise.all(Array.from({ length: 50 }, () => download("large")))).toEqual(Array(50).fill(content));
  expect(count("_file_hash_and_stat")).toBeLessThanOrEqual(2);
  expect(await download("twin", "dev")).toEqual(content);
  expect(await (await startRelay()).download("large")).toEqual(content);
  expect(count("_serve_file")).toBe(3);
});

test("a weak hash is not trusted across environments", async () => {
  const { top, startRelay, count } = makeTree({ settings: { hash_type: "md5" } });
  writeFiles(top.folder, { "envs/dev/top.sls": "first top" });
  const { download } = await startRelay();
  for (const saltenv of ["base", "dev", "base"]) expect(String(await download("top.sls", saltenv))).toBe("first top");
  expect(count("_serve_file")).toBe(2);
});

test("content that does not match its hash is neither served nor kept", async () => {
  const { link, startRelay, entries } = makeTree();
  const { ask, download } = await startRelay();
  link.interfere = ({ cmd, loc }) =>
    cmd === "_serve_file" ? { dest: "top.sls", data: loc ? "" : "wrong" } : undefined;
  await expect(ask("_serve_file", { path: "top.sls" })).rejects.toThrow("does not match its hash");
  expect(entries()).toHaveLength(1);
  link.interfere = () => undefined;
  expect(String(await download("top.sls"))).toBe("first top");
});

test("a file that is edited between its hash and its content is fetched again", async () => {
  const { top, link, startRelay } = makeTree({ ageMsMax: 60_000 });
  link.interfere = ({ cmd }) => void (cmd === "_serve_file" && writeFiles(top.folder, { "first/top.sls": "edited" }));
  expect(String(await (await startRelay()).download("top.sls"))).toBe("edited");
});

test("a cached file is finished in the version that it began in, and one that is only passed on is given up", async () => {
  for (const limit of [MiB, 64 * KiB]) {
    const { top, startRelay } = makeTree({ limit });
    const [before, after] = [randomBytes(40 * KiB), randomBytes(41 * KiB)];
    writeFiles(top.folder, { "first/large": before });
    const { download, reply } = await startRelay();
    const fetching = download("large", "base", () => {
      writeFiles(top.folder, { "first/large": after });
      return reply(pack({ cmd: "_serve_file", path: "large", loc: 0 }), "web2");
    });
    if (limit === MiB) expect((await fetching).equals(before)).toBe(true);
    else await expect(fetching).rejects.toThrow("changed while web1 was fetching it");
    expect((await download("large")).equals(after)).toBe(true);
  }
});

test("a cache that was damaged or removed is filled again", async () => {
  const { startRelay, entries, folder } = makeTree();
  await (await startRelay()).download("top.sls");
  for (const path of entries()) writeFileSync(path, "rot");
  const { download } = await startRelay();
  expect(String(await download("top.sls"))).toBe("first top");
  rmSync(folder, { recursive: true });
  expect(String(await download("top.sls"))).toBe("first top");
  expect(entries()).not.toBeEmpty();
});

test("a slow file streams as it comes, but its end waits for the hash", async () => {
  const { top, link, startRelay } = makeTree();
  writeFiles(top.folder, { "first/large": "x".repeat(32 * KiB + 1) });
  const { ask, io } = await startRelay();
  const end = Promise.withResolvers<object>();
  link.interfere = ({ cmd, loc = 0 }) => {
    if (cmd === "_serve_file") io.clock.pass(6000);
    if (loc > 32 * KiB) return end.promise;
    return loc === 32 * KiB ? { dest: "large", data: "y" } : undefined;
  };
  for (const loc of [0, 16 * KiB]) {
    expect(await ask("_serve_file", { path: "large", loc })).toMatchObject({ data: "x".repeat(16 * KiB) });
  }
  const last = ask("_serve_file", { path: "large", loc: 32 * KiB });
  end.resolve({ dest: "large", data: "" });
  await expect(last).rejects.toThrow("does not match its hash");
});

test("the cache stays within its limit, and drops what was used longest ago", async () => {
  const { top, link, startRelay, entries } = makeTree({ limit: 128 * KiB });
  const { download } = await startRelay();
  for (const name of "abacada") {
    writeFiles(top.folder, { [`first/${name}`]: name.repeat(36 * KiB) });
    await download(name);
    expect(entries().reduce((sum, path) => sum + statSync(path).size, 0)).toBeLessThanOrEqual(128 * KiB);
  }
  link.interfere = away;
  expect(await download("a")).toHaveLength(36 * KiB);
  await expect(download("b")).rejects.toThrow("the top is away");
});

test.each([
  ["is too large", { limit: 64 * KiB }, false],
  ["proves too large", { limit: 64 * KiB }, true],
  ["finds the disk full", { disk: { ...files, writeFrom: () => Promise.reject(new Error("ENOSPC")) } }, false],
])("a file that %s is passed on without being cached", async (_how, options, sizeUnknown) => {
  const { top, link, startRelay, entries } = makeTree(options);
  const content = randomBytes(100 * KiB);
  writeFiles(top.folder, { "first/large": content });
  if (sizeUnknown) link.interfere = ({ cmd }) => (cmd === "_serve_file" ? undefined : [hashOf(content), [0o100644]]);
  const { download, log } = await startRelay();
  expect(await download("large")).toEqual(content);
  expect([entries().length, log.messages]).toEqual([1, [NOT_CACHED]]);
});

test.each<[string, Interference]>([
  ["raises", () => ""],
  ["has not fetched yet", ({ cmd }) => (cmd === "_file_hash_and_stat" ? ["", null] : [])],
])("a stock master whose backend %s empties no list", async (_how, interfere) => {
  const { link, startRelay } = makeTree();
  const { ask } = await startRelay();
  const look = () => Promise.all([ask("_file_list"), ask("_file_hash", { path: "top.sls" }), ask("_file_envs")]);
  const before = await look();
  link.interfere = interfere;
  expect(await look()).toEqual(before);
  await expect(ask("_dir_list")).rejects.toThrow("no proper answer");
});

test("an environment that has really been emptied is served empty", async () => {
  const { top, startRelay } = makeTree();
  const { ask } = await startRelay();
  expect(await ask("_file_list", { saltenv: "dev" })).toEqual(["top.sls"]);
  rmSync(top.at("envs/dev/top.sls"));
  expect(await ask("_file_list", { saltenv: "dev" })).toEqual([]);
});

test("a silent master is waited for once, and not for each request", async () => {
  const { link, startRelay, count } = makeTree();
  const { ask, io } = await startRelay();
  const before = [await ask("_file_list"), await ask("_dir_list")];
  link.interfere = () => new Promise(() => {});
  const first = ask("_file_list");
  await until("the master to be asked", () => count("_file_list") === 2);
  io.clock.pass(10_000);
  expect(await first).toEqual(before[0]);
  const second = ask("_dir_list");
  await until("the master to be asked", () => count("_dir_list") === 2);
  io.clock.pass(0);
  expect(await second).toEqual(before[1]);
});

test("local roots come first, and both sides' links are served", async () => {
  const { top, startRelay } = makeTree();
  const local = makeSite();
  rmSync(local.at("first/web"), { recursive: true });
  writeFiles(local.folder, { "first/top.sls": "local", "first/web/near": "a file here", "first/only-here": "" });
  const { backend } = await startRelay();
  const { ask, download } = serve([local.backend, backend], top.settings);
  expect([String(await download("top.sls")), String(await download("web/init.sls"))]).toEqual(["local", "web"]);
  expect(await ask("_file_list")).toEqual([...((await top.ask("_file_list")) as string[]), "only-here"].sort());
  expect(await ask("_symlink_list")).toEqual({ "web/up": "../top.sls", "web/nowhere": "gone", "web/hollow": "empty" });
  expect(String(await serve([backend, local.backend], top.settings).download("top.sls"))).toBe("first top");
});

test("a cache of a newer format is refused", async () => {
  const { startRelay, folder } = makeTree();
  writeFiles(folder, { format: "2\n" });
  await expect(startRelay()).rejects.toThrow("has format 2, from a newer Brine");
});
