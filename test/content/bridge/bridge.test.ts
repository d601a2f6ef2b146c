import { afterEach, expect, test } from "bun:test";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BridgeBusy, BridgeStopped, TaskError } from "../../../src/content/bridge/bridge.ts";
import type { SaltOptions } from "../../../src/content/bridge/launcher.ts";
import type { AskOptions } from "../../../src/content/bridge/pool.ts";
import { repr } from "../../../src/python/repr.ts";
import { decodeValue } from "../../../src/python/value.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { type BridgeStatus, bridgeOf, withBridge } from "../../support/bridge.ts";
import { brineMaster } from "../../support/brine-hosts.ts";
import type { Settings } from "../../support/host.ts";
import { stillAlive } from "../../support/process-table.ts";
import { RELEASES, type Release } from "../../support/releases.ts";
import { scratchFolder, writeFiles } from "../../support/scratch.ts";
import { stockProgram } from "../../support/stock.ts";
import { describeWithSalt } from "../../support/suite.ts";
import { until } from "../../support/until.ts";
import { TRICK, TRICK_SETTINGS, Trick } from "./tricks.ts";

const opened: { close(): Promise<void> }[] = [];

async function open(brine: Settings = {}, release: Release = "3008.4", options?: SaltOptions) {
  const host = brineMaster(withBridge(release, { ...TRICK_SETTINGS, brine }));
  const bridge = await bridgeOf(host, options);
  opened.push(bridge);
  return {
    host,
    bridge,
    status: () => bridge.status() as BridgeStatus,
    ask: (trick: Trick, how?: AskOptions) => bridge.ask(TRICK, trick.args, how).then(unpack),
  };
}

const failureOf = (work: Promise<unknown>): Promise<unknown> => work.catch((error) => error);
const untilGone = (pids: number[]) => until(`${pids} to end`, async () => (await stillAlive(pids)).length === 0);

await describeWithSalt("the bridge", RELEASES, () => {
  afterEach(() => Promise.all(opened.splice(0).map((each) => each.close())));

  test.each([...RELEASES])("on %s, one worker serves task after task, whatever they do", async (release) => {
    const { bridge, host, ask, status } = await open({ bridge_workers: 1 }, release);
    expect([await bridge.release(), status().workers]).toEqual([Number.parseInt(release, 10), []]);
    const pid = await ask(new Trick("pid"));

    expect(await ask(new Trick("option", "cachedir"))).toBe(host.cacheDir);
    expect(await ask(new Trick("option", "__cli"))).toBe("salt-master");
    const values = repr(decodeValue(await bridge.ask(TRICK, new Trick("values").args)));
    expect(values).toBe(String.raw`[1.0, 1099511627776, {1: b'\xff'}, datetime.datetime(2020, 1, 2, 3, 4, 5)]`);
    const large = "é".repeat(3_000_000);
    expect((await ask(new Trick("echo", large))) === large).toBe(true);
    expect(await ask(new Trick("unruly"))).toBe("read ''");
    expect(await failureOf(ask(new Trick("exit")))).toMatchObject({ type: "SystemExit" });
    expect(await failureOf(ask(new Trick("raise")))).toBeInstanceOf(TaskError);
    await expect(ask(new Trick("large"))).rejects.toThrow("and the limit is 67108864");

    expect(await ask(new Trick("pid"))).toBe(pid);
    expect(status()).toMatchObject({ salt_version: release, workers: [pid], tasks_failed: 3, workers_lost: 0 });
    await until("the worker's log", () => bridge.logged.some(({ msg }) => msg === "through the log"));
    expect(bridge.logged.filter(({ msg }) => /^(to standard|through|stray)/.test(msg))).toEqual([
      { level: "warn", salt: "stderr", msg: "to standard error" },
      { level: "error", salt: "salt.loaded.ext.auth.tricks", msg: "through the log" },
    ]);
  });

  test("Salt's log is bounded in the length and the number of its lines", async () => {
    const { bridge, ask } = await open();
    await ask(new Trick("chatter"));
    await until("the warning", () => bridge.logged.some(({ msg }) => msg.includes("dropped lines of Salt's log")));
    expect(bridge.logged.length).toBeWithin(200, 2000);
    expect(Math.max(...bridge.logged.map(({ msg }) => msg.length))).toBeWithin(2000, 3000);
  });

  test("a task whose worker dies is tried three times, or once if it says so", async () => {
    const { ask, status } = await open();
    const [lucky, doomed, single] = [new Trick("die", 2), new Trick("die", 9), new Trick("die", 9)];
    expect(await ask(lucky)).toBeNumber();
    await expect(ask(doomed)).rejects.toThrow("Salt's worker was killed by SIGKILL");
    await expect(ask(single, { once: true })).rejects.toThrow("killed by SIGKILL");
    expect([lucky, doomed, single].map(({ pids }) => pids.length)).toEqual([3, 3, 1]);
    expect(status()).toMatchObject({ workers: [], workers_lost: 6 });
  });

  test("a worker that hangs is killed with its children, and replaced", async () => {
    const { ask, status } = await open();
    const first = await ask(new Trick("pid"));
    const parent = new Trick("parent");
    await expect(ask(parent, { timeoutSeconds: 1, once: true })).rejects.toThrow("did not finish auth.acl within 1 s");
    await untilGone([Number(first), ...parent.pids]);
    await expect(ask(new Trick("hold"), { timeoutSeconds: 0.1 })).rejects.toThrow("did not finish");
    expect(await ask(new Trick("pid"))).toBeNumber();
    expect(status().workers_lost).toBe(4);
  });

  test("a crowd of one kind leaves a worker for the others, and its queue is bounded", async () => {
    const { bridge, ask, status } = await open({ bridge_workers: 3 });
    const held = new Trick("hold", "x".repeat(100_000));
    const outcomes = Array.from({ length: 200 }, () => failureOf(ask(held)));
    await held.untilStarted(2);
    expect(unpack(await bridge.ask("worker.version", pack({})))).toBe("3008.4");
    expect([status().workers.length, status().busy]).toEqual([3, 2]);
    held.release();
    const refused = (await Promise.all(outcomes)).filter((each) => each instanceof BridgeBusy);
    expect(refused.length).toBeWithin(1, 50);
    expect(held.pids).toHaveLength(200 - refused.length);
  });

  test("an idle worker ends, and the next task starts another", async () => {
    const { ask, status } = await open({ bridge_idle_seconds: 0.1 });
    const first = Number(await ask(new Trick("pid")));
    await untilGone([first]);
    expect(await ask(new Trick("pid"))).not.toBe(first);
    expect(status().workers_lost).toBe(0);
  });

  test("a worker is replaced after 5,000 tasks", async () => {
    const { ask, status } = await open({ bridge_workers: 1 });
    const trick = new Trick("pid");
    const pids = new Set(await Promise.all(Array.from({ length: 5001 }, () => ask(trick))));
    expect([pids.size, status().workers_lost]).toEqual([2, 0]);
  });

  test("long tasks take turns in processes of their own, and can be cancelled", async () => {
    const { bridge, status } = await open({ bridge_runs: 1 });
    const [parent, skipped, next] = [new Trick("parent"), new Trick("hold"), new Trick("echo", "next")];
    const [first, second] = [new AbortController(), new AbortController()];
    const cancelled = [bridge.run(TRICK, parent.args, first.signal), bridge.run(TRICK, skipped.args, second.signal)];
    const failures = Promise.all(cancelled.map(failureOf));
    const last = bridge.run(TRICK, next.args);
    const children = await parent.untilStarted();
    expect(status()).toMatchObject({ workers: [], runs: [{ task: TRICK }], runs_waiting: 2 });
    second.abort();
    first.abort();
    expect((await failures).map(String)).toEqual(["Error: it was cancelled", "Error: it was cancelled"]);
    expect([unpack(await last), skipped.pids]).toEqual(["next", []]);
    await untilGone(children);
  });

  test("closing fails what runs and what waits, and leaves no process", async () => {
    const { bridge, ask, status } = await open({ bridge_workers: 1, bridge_runs: 1 });
    const held = new Trick("hold");
    const run = () => bridge.run(TRICK, held.args);
    const failures = Promise.all([ask(held), ask(held), run(), run()].map(failureOf));
    const pids = await held.untilStarted(2);
    await bridge.close();
    for (const failure of await failures) expect(failure).toBeInstanceOf(BridgeStopped);
    expect([await stillAlive(pids), status().workers]).toEqual([[], []]);
  });

  test("overrides keep a command's workers out of the host's folders", async () => {
    const cachedir = scratchFolder();
    const { ask, host } = await open({}, "3006.29", { overrides: { cachedir } });
    const listing = () => readdirSync(host.root, { recursive: true });
    const before = listing();
    expect(await ask(new Trick("option", "cachedir"))).toBe(cachedir);
    expect(listing()).toEqual(before);
  });

  test("a worker can load a minion's config", async () => {
    const host = brineMaster(withBridge("3008.4"));
    host.configure("minion", { ...TRICK_SETTINGS, id: "web1" });
    const bridge = await bridgeOf(host, { role: "minion" });
    opened.push(bridge);
    expect(unpack(await bridge.ask(TRICK, new Trick("option", "__role").args))).toBe("minion");
  });

  test.each([...RELEASES])("on %s, a worker that starts after an edit has its daemon's config", async (release) => {
    const host = brineMaster(withBridge(release, { ...TRICK_SETTINGS, include: "../more/*", main: "old" }));
    const dropIns = { "master.d/a.conf": "edited: old", "master.d/b.conf": "\uFEFFremoved: é\r\n" };
    writeFiles(host.configDir, { ...dropIns, "../more/one": "include: ../two.yml", "../two.yml": "nested: deep" });
    const bridge = await bridgeOf(host);
    opened.push(bridge);
    writeFiles(host.configDir, { master: "a: [", "master.d/a.conf": "edited: new", "master.d/c.conf": "main: new" });
    for (const file of ["master.d/b.conf", "../two.yml"]) rmSync(join(host.configDir, file));
    const option = (name: string) => bridge.ask(TRICK, new Trick("option", name).args).then(unpack);
    expect(await Promise.all(["main", "edited", "removed", "nested"].map(option))).toEqual(["old", "old", "é", "deep"]);
  });

  test("a Salt that cannot start fails the task with the cause, and is tried again later", async () => {
    const folder = scratchFolder();
    const start = `exec ${stockProgram("3008.4", "python")} "$@"`;
    const python = `#!/bin/sh\n[ -e ${folder}/mended ] && ${start}\necho no module named salt >&2\nexit 1\n`;
    writeFileSync(join(folder, "python"), python, { mode: 0o755 });
    const { ask } = await open({ salt_python: join(folder, "python") });
    await expect(ask(new Trick("pid"))).rejects.toThrow("ended with status 1: no module named salt");
    writeFiles(folder, { mended: "" });
    expect(await ask(new Trick("pid"))).toBeNumber();
  });

  test("without a Salt, whatever needs one is told how to get it", async () => {
    const bridge = await bridgeOf(brineMaster());
    opened.push(bridge);
    expect(() => bridge.need("engines")).toThrow("engines needs Salt on this host: put salt-call on PATH");
    await expect(bridge.ask(TRICK, pack({}))).rejects.toThrow("needs Salt");
  });
});
