import { afterEach, expect, setDefaultTimeout, test } from "bun:test";
import { join } from "node:path";
import { loadMaster } from "../../../src/config/load.ts";
import { NO_BRIDGE } from "../../../src/content/bridge/bridge.ts";
import { LimitExceeded, TemplateError, Unsupported } from "../../../src/content/jinja/failures.ts";
import { Renderer, RendererBusy } from "../../../src/content/render/renderer.ts";
import { Life } from "../../../src/flow/life.ts";
import { system } from "../../../src/io/system.ts";
import { type Log, openLog } from "../../../src/observe/log.ts";
import { Warnings } from "../../../src/observe/warnings.ts";
import { folderWith } from "../../config/folder.ts";
import type { TestTasks } from "./test-worker.ts";

setDefaultTimeout(120_000);

const log = await openLog("silent");
const lives: Life[] = [];
afterEach(() => Promise.all(lives.splice(0).map((life) => life.end())));

/** The renderer's timers fire only when the test says. */
function start(brine = "{}", bridge = NO_BRIDGE) {
  const timers = new Set<() => void>();
  const after = (_ms: number, run: () => void) => {
    timers.add(run);
    return () => void timers.delete(run);
  };
  const warnings = new Warnings(log, { after: () => () => {} });
  const life = new Life(system.clock, warnings);
  lives.push(life);
  const lines: string[] = [];
  const at = (level: string) => (_details: unknown, text?: string) => void lines.push(`${level} ${text}`);
  const kept = { level: "info", debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") } as Log;
  const context = { io: { ...system, clock: { ...system.clock, after } }, life, log: kept, warnings };
  const { settings } = loadMaster(folderWith({ master: `brine: ${brine}` }));
  const renderer = new Renderer<TestTasks>(context, settings, bridge, new URL("./test-worker.ts", import.meta.url));
  const passTime = (): void => {
    for (const run of [...timers]) run();
  };
  return { renderer, act: renderer.open("act", "first"), life, warnings, lines, timers, passTime };
}

const besideSalt = (release: number | undefined) => ({ ...NO_BRIDGE, available: true, release: async () => release });
const fileWith = (text: string): string => join(folderWith({ "a.sls": text }), "a.sls");

const failureOf = (work: Promise<unknown>): Promise<unknown> => work.catch((error) => error);

test("one thread serves all, each with its own setup, and ends when idle", async () => {
  const { renderer, act, timers, passTime } = start();
  const other = renderer.open("act", "second");
  expect(timers.size).toBe(0);
  const { thread } = await act({ act: "answer" });
  expect(await other({ act: "answer" })).toMatchObject({ setup: "second", thread });
  passTime();
  const later = await act({ act: "answer" });
  expect(later.setup).toBe("first");
  expect(later.thread).not.toBe(thread);
});

test("a failure keeps its class and its place", async () => {
  const dir = folderWith({ good: "a: 1", python: "#!py\n", broken: "#!yaml\na: 1\na: 2" });
  const render = start().renderer.open("file", null);
  expect(await failureOf(render(join(dir, "python")))).toBeInstanceOf(Unsupported);
  const failure = await failureOf(render(join(dir, "broken")));
  expect(failure).toBeInstanceOf(TemplateError);
  expect(failure).toMatchObject({ file: join(dir, "broken"), line: 3 });
});

test("the thread is told the release of the site's Salt", async () => {
  const path = fileWith("{{ ('a' | regex_search('a'))[0] }}");
  const renderBy = (bridge = NO_BRIDGE) => failureOf(start("{}", bridge).renderer.open("file", null)(path));
  expect(await Promise.all([renderBy(), renderBy(besideSalt(3007))])).toEqual(["a", "a"]);
  for (const release of [3006, undefined]) expect(await renderBy(besideSalt(release))).toBeInstanceOf(Unsupported);
});

test("a template's messages are logged at their level, even if it then fails, unless Salt is to log them", async () => {
  const logs = `{% do salt.log.debug('secret') %}{% do salt.log.info({'a': 1}) %}{% do salt['log.warning']('w') %}
{% do salt.log.critical(salt) %}`;
  const written = ["info {'a': 1}", "warn w", "error (not shown: printing salt is not built in)"];
  const [passing, failing] = [fileWith(logs), fileWith(`${logs}{{ salt['cmd.run']('true') }}`)];
  for (const bridge of [NO_BRIDGE, besideSalt(3008)]) {
    const { renderer, lines } = start("{}", bridge);
    const render = renderer.open("file", null);
    expect(await failureOf(render(failing))).toBeInstanceOf(Unsupported);
    expect(lines.splice(0)).toEqual(bridge.available ? [] : written);
    await render(passing);
    expect(lines).toEqual(written);
  }
});

test("a template that logs without end is cut short, with a warning", async () => {
  const { renderer, lines, warnings } = start();
  await renderer.open(
    "file",
    null,
  )(fileWith("{% for n in range(150) %}{% do salt.log.info('x' * 9999) %}{% endfor %}"));
  expect(lines).toEqual(Array(100).fill(`info ${"x".repeat(4000)}`));
  expect(warnings.totals.get("dropped messages of a template that logs too many")).toBe(50);
});

test("a task that fills the heap in few steps fails, and the next has room", async () => {
  const render = start("{render_seconds: 100}").renderer.open("file", null);
  const keeping = (lists: number) =>
    fileWith(`{% set all = [] %}{% for n in range(${lists}) %}
{% do all.append(range(10 ** 999, 10 ** 999 + 50000) | list) %}{% endfor %}{{ all | length }}`);
  expect(await failureOf(render(keeping(60)))).toMatchObject({ problem: "the render takes over 256 MiB of memory" });
  expect(await render(keeping(3))).toBe(3n);
});

test("a task that throws or runs out of time leaves the thread as it is", async () => {
  const { act } = start("{render_seconds: 0.05}");
  const { thread } = await act({ act: "answer" });
  expect(await failureOf(act({ act: "throw" }))).toEqual(new Error("a bug"));
  expect(await failureOf(act({ act: "toil" }))).toBeInstanceOf(LimitExceeded);
  expect(await act({ act: "answer" })).toMatchObject({ thread });
});

test("a task that is stuck costs only itself", async () => {
  const { act, passTime, warnings } = start();
  const before = act({ act: "answer" });
  const stuck = failureOf(act({ act: "hang" }));
  const behind = Array.from({ length: 40 }, () => act({ act: "answer" }));
  const { thread } = await before;
  passTime();
  expect(await stuck).toBeInstanceOf(LimitExceeded);
  for (const answer of await Promise.all(behind)) expect(answer.thread).not.toBe(thread);
  expect(warnings.totals.get("replaced the rendering thread")).toBe(1);
});

test("a task that ends the thread costs only itself", async () => {
  const { act } = start();
  const acts = ["answer", "answer", "answer", "exit", "answer", "exit", "answer"] as const;
  const outcomes = await Promise.allSettled(acts.map((each) => act({ act: each })));
  expect(outcomes.map(({ status }) => status)).toEqual(
    acts.map((each) => (each === "exit" ? "rejected" : "fulfilled")),
  );
});

test("one kind of task does not wait behind thousands of another", async () => {
  const { renderer, act } = start();
  let done = 0;
  const many = Array.from({ length: 3000 }, () => act({ act: "answer" }).then(() => done++));
  await many[100];
  const doneBefore = done;
  await renderer.open("act", "urgent")({ act: "answer" });
  expect(done - doneBefore).toBeLessThan(50);
  await Promise.all(many);
});

test("a full queue refuses more of its kind only, until it has drained", async () => {
  const { renderer, act, warnings } = start("{memory: 16MiB}");
  const heavy = { act: "answer", load: Buffer.alloc(4_000_000).subarray(0, 1_500_000) } as const;
  const taken = [act(heavy), act(heavy)];
  const refused = failureOf(act(heavy));
  await renderer.open("act", "other")(heavy);
  expect(await refused).toBeInstanceOf(RendererBusy);
  expect(warnings.totals.get("refused to render, since too much is waiting")).toBe(1);
  await Promise.all(taken);
  expect(await act(heavy)).toMatchObject({ carried: 1_500_000 });
});

test("a stop fails what is not done, and leaves no timer", async () => {
  const { act, life, timers } = start();
  const pending = [failureOf(act({ act: "hang" })), failureOf(act({ act: "answer" }))];
  await life.end();
  const stopping = new Error("the daemon is stopping");
  expect(await Promise.all([...pending, failureOf(act({ act: "answer" }))])).toEqual([stopping, stopping, stopping]);
  expect(timers.size).toBe(0);
});
