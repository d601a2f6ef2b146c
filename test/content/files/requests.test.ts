import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { mkdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { Quota } from "../../../src/flow/budget.ts";
import { clock } from "../../../src/io/clock.ts";
import { files } from "../../../src/io/files.ts";
import type { Files } from "../../../src/io/io.ts";
import { run, succeeded } from "../../support/command.ts";
import { writeFiles } from "../../support/scratch.ts";
import { until } from "../../support/until.ts";
import { hashOf, makeSite, serve } from "./site.ts";

/** The tests' clock runs ahead to make folders look settled, but file times still have their coarse steps. */
async function untilFileTimesMoveOn(folder: string): Promise<void> {
  const touch = (): number => {
    writeFiles(folder, { tick: "tock" });
    return statSync(join(folder, "tick")).ctimeMs;
  };
  const before = touch();
  await until("file times to move on", () => touch() > before);
}

/** The real disk, with a record of each read and list, and a clock that the test moves. */
function watchedSite() {
  const state = { aheadMs: 0, broken: false, touched: [] as string[] };
  function touch(path: string): void {
    if (state.broken) throw new Error("disk failure");
    state.touched.push(path);
  }
  const watched: Files = {
    ...files,
    async read(path, range) {
      touch(path);
      return files.read(path, range);
    },
    async list(path) {
      touch(path);
      return files.list(path);
    },
  };
  const site = makeSite(
    {},
    { files: watched, clock: { ...clock, now: () => Date.now() + state.aheadMs, steady: () => state.aheadMs } },
  );
  return { ...site, state, touches: (path: string) => state.touched.filter((each) => each === site.at(path)).length };
}

test("a file comes in pieces, from the first root that has it", async () => {
  const { ask } = makeSite();
  const pieces = await Promise.all([0, 4, 8, 9].map((loc) => ask("_serve_file", { path: "top.sls", loc })));
  expect(pieces).toEqual(["firs", "t to", "p", ""].map((data) => ({ data, dest: "top.sls" })));
  expect(await ask("_serve_file", { path: "top.sls?saltenv=dev" })).toEqual({ data: "dev ", dest: "top.sls" });
  await expect(ask("_serve_file", { path: "top.sls", loc: -1 })).rejects.toThrow('no valid "loc"');
});

test("environments are named without their folders", async () => {
  const { ask } = makeSite({ state_top: "main.sls" });
  expect(await ask("_file_envs")).toEqual(["2024", "base", "__env__"]);
  expect(await ask("_file_list", { saltenv: 2024 })).toEqual(["extra", "top.sls"]);
  expect(await ask("_master_opts")).toMatchObject({ state_top: "main.sls", renderer: "jinja|yaml" });
  expect(await ask("_master_opts", { env_only: true })).toEqual({
    file_roots: { 2024: [], base: [], __env__: [] },
    top_file_merging_strategy: "merge",
    env_order: [],
    default_top: "base",
  });
});

test("no request leads out of a root", async () => {
  const { ask, at } = makeSite({ fileserver_followsymlinks: false });
  for (const load of [
    { path: "../outside/secret" },
    { path: "|../outside/secret" },
    { path: at("outside/secret") },
    { path: "top.sls\0" },
    { path: ".." },
    { path: "web/far/secret" },
    { path: "web/far/secret?index=0" },
    { path: "secret", saltenv: "../outside" },
    { path: "outside/secret?saltenv=.." },
    { path: "dev/top.sls", saltenv: "" },
  ]) {
    expect([load, await ask("_serve_file", load)]).toEqual([load, { data: "", dest: "" }]);
  }
  expect(await ask("_file_list", { saltenv: "../outside" })).toEqual([]);
});

test("a loop of links is listed once", async () => {
  const { ask, at } = makeSite();
  symlinkSync(".", at("envs/dev/again"));
  symlinkSync("self", at("envs/dev/self"));
  expect(await ask("_dir_list", { saltenv: "dev" })).toEqual(["again"]);
  expect(await ask("_file_list", { saltenv: "dev" })).toEqual(["self", "top.sls"]);
});

test("a named pipe is neither listed nor served", async () => {
  const { ask, at } = makeSite();
  succeeded(await run(["mkfifo", at("envs/dev/pipe")]));
  expect(await ask("_file_list", { saltenv: "dev" })).toEqual(["top.sls"]);
  expect(await ask("_file_hash", { saltenv: "dev", path: "pipe" })).toBe("");
});

test("a folder that may not be read fails the list, unless it is ignored or lost+found", async () => {
  const denied = Object.assign(new Error("permission denied"), { code: "EACCES" });
  const list: Files["list"] = (path) => (/(found|git|shut)$/.test(path) ? Promise.reject(denied) : files.list(path));
  const { ask, at } = makeSite({ file_ignore_glob: ["*.git"] }, { files: { ...files, list } });
  mkdirSync(at("first/lost+found"));
  expect(await ask("_file_list")).toContain("top.sls");
  mkdirSync(at("first/shut"));
  await expect(ask("_file_list")).rejects.toThrow("permission denied");
});

test("a listing needs no second walk while nothing changes", async () => {
  const { ask, state, touches } = watchedSite();
  state.aheadMs = 60_000;
  await Promise.all(["_file_list", "_dir_list", "_file_list"].map((cmd) => ask(cmd)));
  await ask("_symlink_list");
  expect(touches("first")).toBe(1);
});

test("a folder that has only just changed is walked again, but once for all who wait", async () => {
  const { ask, state, touches } = watchedSite();
  state.aheadMs = -60_000;
  await Promise.all(Array.from({ length: 20 }, () => ask("_file_list")));
  expect(touches("first")).toBe(2);
});

test("every kind of edit is in the very next listing", async () => {
  const { ask, at, folder, state } = watchedSite();
  const edits: [path: string, edit: () => void][] = [
    ["web/.git/new", () => writeFiles(folder, { "first/web/.git/new": "" })],
    ["web/empty/new", () => writeFiles(folder, { "first/web/empty/new": "" })],
    ["in-a-new-root", () => writeFiles(folder, { "absent/in-a-new-root": "" })],
    ["web/far/behind-a-link", () => writeFiles(folder, { "outside/behind-a-link": "" })],
    ["web/nowhere", () => mkdirSync(at("first/web/gone"))],
    ["extra", () => rmSync(at("second/extra"))],
  ];
  state.aheadMs = 60_000;
  for (const [path, edit] of edits) {
    await untilFileTimesMoveOn(folder);
    const isListed = async () => ((await ask("_file_list")) as string[]).includes(path);
    const before = await isListed();
    edit();
    expect([path, await isListed()]).toEqual([path, !before]);
  }
});

test("a chunk is compressed if the minion asks, but not the empty one that ends the file", async () => {
  const { ask } = makeSite();
  const { data, ...rest } = (await ask("_serve_file", { path: "top.sls", gzip: 5 })) as { data: Buffer };
  expect([gunzipSync(data).toString(), rest]).toEqual(["firs", { dest: "top.sls", gzip: 5 }]);
  expect(await ask("_serve_file", { path: "top.sls", gzip: 5, loc: 9 })).toEqual({ data: "", dest: "top.sls" });
});

test("chunks shrink while connections hold much, and the file still arrives whole", async () => {
  const { backend, settings, folder } = makeSite({ file_buffer_size: 100_000 });
  const text = randomBytes(75_000).toString("hex");
  writeFiles(folder, { "first/large": text });
  const connections = new Quota("connections", 4_000_000);
  const { ask, download } = serve([backend], settings, connections);
  expect(await ask("_serve_file", { path: "large" })).toMatchObject({ data: text.slice(0, 100_000) });
  connections.take(2_000_000);
  expect(await ask("_serve_file", { path: "large" })).toMatchObject({ data: text.slice(0, 16_384) });
  expect(String(await download("large"))).toBe(text);
});

test("a name that no file can have is an error", async () => {
  const { ask } = makeSite();
  expect(await ask("_file_hash", { path: "x".repeat(4096) })).toBe("");
  await expect(ask("_file_hash", { path: "x".repeat(4097) })).rejects.toThrow('"path" is over 4096');
});

test("a file is hashed once, until it changes", async () => {
  const { ask, folder, state, touches } = watchedSite();
  state.aheadMs = 60_000;
  for (let times = 0; times < 2; times++)
    expect(await ask("_file_hash", { path: "top.sls" })).toEqual(hashOf("first top"));
  expect(touches("first/top.sls")).toBe(1);
  const large = randomBytes(1_300_000);
  writeFiles(folder, { "first/top.sls": large });
  expect(await ask("_file_hash", { path: "top.sls" })).toEqual(hashOf(large));
});

test("the hash of a file that has only just changed is not kept", async () => {
  const { ask, state, touches } = watchedSite();
  state.aheadMs = -60_000;
  for (let times = 0; times < 2; times++) await ask("_file_hash", { path: "top.sls" });
  expect(touches("first/top.sls")).toBe(2);
});

test.each([
  ["_file_list", ["top.sls"]],
  ["_file_hash", hashOf("first top")],
  ["_serve_file", { data: "firs", dest: "top.sls" }],
])("%s throws when the disk fails, and recovers", async (cmd, reply) => {
  const { ask, state } = watchedSite();
  const load = { path: "top.sls", prefix: "top" };
  state.broken = true;
  await expect(ask(cmd, load)).rejects.toThrow("disk failure");
  state.broken = false;
  expect(await ask(cmd, load)).toEqual(reply);
});
