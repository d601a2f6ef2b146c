import { describe, expect, setSystemTime, test } from "bun:test";
import { rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type Bridge, BridgeBusy, BridgeError, NO_BRIDGE, TaskError } from "../../../src/content/bridge/bridge.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { writeFiles } from "../../support/scratch.ts";
import { until } from "../../support/until.ts";
import { type Load, Site } from "./site.ts";

const TOP = "base:\n  '*': [a]\n";
const siteWith = (a: string | Uint8Array, settings = {}) =>
  new Site({ files: { "base/top.sls": TOP, "base/a.sls": a }, settings });
const pillarOf = async (site: Site, load?: Load, bridge?: Bridge) =>
  unpack((await site.compile(load, bridge)).pillar) as Record<string, unknown>;
const errorOf = async (...given: Parameters<typeof pillarOf>) => String((await pillarOf(...given))._errors);

function bridgeThat(answer: () => Promise<Buffer>) {
  const asked: [task: string, args: unknown][] = [];
  const ask: Bridge["ask"] = (task, args) => {
    asked.push([task, unpack(args)]);
    return answer();
  };
  return { ...NO_BRIDGE, available: true, ask, asked };
}

/** A file system's clock moves in ticks. */
async function untilClockMoves(folder: string): Promise<void> {
  const now = (): number => {
    writeFiles(folder, { clock: "tick" });
    return statSync(join(folder, "clock")).ctimeMs;
  };
  const before = now();
  await until("the next tick", () => now() > before);
}

describe("changes on disk", () => {
  test("nothing is rendered until there is a top file, which is seen at once", async () => {
    const site = new Site({ files: { "base/a.sls": "a: 1" } });
    expect([await pillarOf(site), site.renders]).toEqual([{}, 0]);
    writeFiles(site.root, { "base/top.sls": TOP });
    expect(await pillarOf(site)).toEqual({ a: 1 });
  });

  test("an edit, a new file and a removed one are seen at once, also through a link", async () => {
    const site = new Site({ files: { "base/top.sls": "base:\n  '*': ['d.*']", "elsewhere/a.sls": "a: 1" } });
    symlinkSync(join(site.root, "elsewhere"), join(site.root, "base/d"));
    // Only what has not changed for a while is kept.
    setSystemTime(Date.now() + 60_000);
    expect(await pillarOf(site)).toEqual({ a: 1 });
    setSystemTime();
    await untilClockMoves(site.root);
    writeFiles(site.root, { "elsewhere/a.sls": "a: 2", "elsewhere/b.sls": "b: 1" });
    expect(await pillarOf(site)).toEqual({ a: 2, b: 1 });
    rmSync(join(site.root, "elsewhere/a.sls"));
    expect(await pillarOf(site)).toEqual({ b: 1 });
  });
});

describe("what a minion chooses", () => {
  const files = { "envs/feature/x/top.sls": "{{ saltenv }}: {'*': [a]}", "envs/feature/x/a.sls": "a: 1" };
  const secret = { "private/top.sls": "{{ saltenv }}: {'*': [a]}", "private/a.sls": "secret: 1" };
  const site = new Site({
    files: { ...files, ...secret },
    settings: { pillar_roots: { __env__: ["$ROOT/envs/__env__"] } },
  });

  test("an environment may be named like a branch", async () => {
    expect(await pillarOf(site, { pillarenv: "feature/x" })).toEqual({ a: 1 });
  });

  test.each(["../private", "feature/../../private", "/", ".", "--upload-pack=x", "a\0"])("but not %j", async (name) => {
    for (const load of [{ pillarenv: name }, { saltenv: name }]) {
      expect(await pillarOf(site, load)).toEqual({ _errors: ["The environment's name is not allowed"] });
    }
  });

  test("only an allowed on-demand source reaches Salt", async () => {
    const bridge = bridgeThat(async () => pack({ from: "salt" }));
    const allowing = siteWith("a: 1", { on_demand_ext_pillar: ["cmd_json"] });
    expect(await pillarOf(allowing, { ext: { cmd_json: "x", cmd_yaml: "y" } }, bridge)).toEqual({ a: 1 });
    expect(bridge.asked).toEqual([]);
    expect(await pillarOf(allowing, { ext: { cmd_json: "x" } }, bridge)).toEqual({ from: "salt" });
    expect(bridge.asked).toMatchObject([["pillar.finish", { ext: { cmd_json: "x" }, files: { pillar: { a: 1 } } }]]);
    expect(await errorOf(allowing, { ext: { cmd_json: "x" } })).toContain("needs Salt");
  });
});

describe("with no bridge", () => {
  test("an error names the file, the line and the feature", async () => {
    const site = siteWith("a: 1\nb: {{ salt['cmd.run']('true') }}");
    expect(await errorOf(site)).toMatch(/base\/a\.sls, line 2: .*cmd\.run.* is not built in/);
  });

  test("so does one about a target", async () => {
    const site = new Site({ files: { "base/top.sls": "base:\n  '*': []\n  '%cluster':\n    - match: range" } });
    expect(await errorOf(site)).toMatch(/top\.sls, line 3: matching the range target "%cluster" is not built in/);
  });

  test("the words of a template's mistake reach the minion only without pillar_safe_render_error", async () => {
    const mistake = "\na: {{ grains.hunter2 }}";
    const safe = await siteWith(mistake).compile();
    expect(String(safe.pillar)).toContain("a.sls, line 2");
    expect(String(safe.pillar)).not.toContain("hunter2");
    expect(String(safe.causes)).toContain("hunter2");
    expect(await errorOf(siteWith(mistake, { pillar_safe_render_error: false }))).toContain("hunter2");
  });

  test.each([
    ["top", "\ufeffbase:\n  '*': [a]", "a: 1"],
    ["SLS", TOP, "\ufeffa: 1"],
  ])("a byte-order mark in a %s file changes nothing", async (_, top, a) => {
    expect(await pillarOf(new Site({ files: { "base/top.sls": top, "base/a.sls": a } }))).toEqual({ a: 1 });
  });

  test("a file in UTF-16 is named as such", async () => {
    const { causes } = await siteWith(Buffer.from("\ufeffa: 1", "utf16le")).compile();
    expect(String(causes)).toMatch(/a\.sls: .*not UTF-8/);
  });
});

describe("with a bridge", () => {
  const declined = "#!py\ndef run(): return {}";

  test("what is declined goes over whole, with the reason", async () => {
    const bridge = bridgeThat(async () => pack({ from: "salt" }));
    const { pillar, handedOver } = await siteWith(declined).compile({ saltenv: "base" }, bridge);
    expect([unpack(pillar), handedOver]).toEqual([{ from: "salt" }, expect.stringContaining("a.sls, line 1")]);
    expect(bridge.asked).toMatchObject([["pillar.whole", { minion_id: "web1", saltenv: "base" }]]);
  });

  test("so does every pillar of a site that replaces a matcher", async () => {
    const site = siteWith("a: 1", { module_dirs: ["$ROOT/own"] });
    const bridge = bridgeThat(async () => pack({}));
    writeFiles(site.root, { "own/matchers/another_match.py": "" });
    expect((await site.compile({}, bridge)).handedOver).toBeUndefined();
    writeFiles(site.root, { "own/matchers/glob_match.py": "" });
    expect((await site.compile({}, bridge)).handedOver).toContain("glob_match.py");
  });

  test("and of one with pillar in its master's config", async () => {
    const bridge = bridgeThat(async () => pack({}));
    expect((await siteWith("a: 1", { pillar: { b: 2 } }).compile({}, bridge)).handedOver).toContain("master's config");
  });

  test("a render over its limits is an error, and is not handed over", async () => {
    const bridge = bridgeThat(async () => pack({}));
    const pillar = await pillarOf(
      siteWith("{% macro again() %}{{ again() }}{% endmacro %}a: {{ again() }}"),
      {},
      bridge,
    );
    expect(pillar).toEqual({ _errors: [expect.stringContaining("nested over")] });
    expect(bridge.asked).toEqual([]);
  });

  test.each([new BridgeError("the worker died"), new BridgeBusy("too many")])("%p gives no answer", async (error) => {
    const bridge = bridgeThat(() => Promise.reject(error));
    await expect(siteWith(declined).compile({}, bridge)).rejects.toBe(error);
  });

  test("an exception in Salt gives errors that keep its words for the log", async () => {
    const bridge = bridgeThat(() => Promise.reject(new TaskError("KeyError", "hunter2")));
    const { pillar, causes } = await siteWith(declined).compile({}, bridge);
    expect(unpack(pillar)).toEqual({ _errors: ["Compiling the pillar failed. Please see master log for details."] });
    expect(causes).toEqual(["KeyError: hunter2"]);
  });
});
