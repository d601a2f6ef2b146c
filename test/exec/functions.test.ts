import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type CallContext, callFunction } from "../../src/exec/functions.ts";
import { processes } from "../../src/io/processes.ts";
import { scratchFolder } from "../support/scratch.ts";
import { until } from "../support/until.ts";

const context: CallContext = {
  processes,
  grains: { id: "web" },
  signal: new AbortController().signal,
  outputBytesMax: 32 * 1024 * 1024,
  runningJob: (jid) => (jid === "7" ? { jid, fun: "cmd.run" } : undefined),
  id: "web",
  runningJobs: () => [],
  cachedReturn: async () => "none is kept",
};

const call = (name: string, ...args: unknown[]) => callFunction(name, args, context);
const keywords = (values: object) => ({ __kwarg__: true, ...values });
const ok = (value: unknown) => ({ return: value, retcode: 0, success: true });
const failure = (text: string) => ({ return: text, retcode: 1, success: false, out: "nested" });

test("the simple functions", async () => {
  expect(await call("test.ping")).toEqual(ok(true));
  expect(await call("test.echo", { a: 1 })).toEqual(ok({ a: 1 }));
  expect(await call("test.echo", "text=[1, on]")).toEqual(ok([1, true]));
  expect(await call("grains.items")).toEqual({ ...ok({ id: "web" }), out: "nested" });
  expect(await call("saltutil.find_job", 7)).toEqual(ok({ jid: "7", fun: "cmd.run" }));
  expect(await call("saltutil.find_job", "8")).toEqual(ok({}));
});

test("an unknown function", async () => {
  expect(await call("constructor")).toEqual(failure("'constructor' is not available."));
});

test.each([
  [[], "cmd is missing"],
  [["id", "runas=nobody"], "unknown keyword arguments: runas"],
  [["id", keywords({ runas: "nobody", umask: 77 })], "unknown keyword arguments: runas, umask"],
  [["id", "/", "input"], "too many arguments: it takes at most 2 without a keyword"],
  [["id", "cmd=ls"], "cmd is given twice"],
  [[["ls", "-l"]], "cmd must be text"],
  [["id", "env=A"], "env must be a map of names to values"],
  [["id", "timeout=soon"], "timeout must be a number of seconds"],
  [["id", "python_shell=False"], "python_shell=False is not supported"],
])("cmd.run refuses %j", async (args, problem) => {
  expect(await call("cmd.run", ...args)).toEqual(failure(`ERROR executing 'cmd.run': ${problem}`));
});

test("cmd.run joins both streams and keeps the exit status", async () => {
  const command = "echo one; echo two >&2; echo; exit 3";
  expect(await call("cmd.run", command)).toEqual({ return: "one\ntwo", retcode: 3, success: false });
  expect(await call("cmd.run", command, "ignore_retcode=True")).toEqual(ok("one\ntwo"));
});

test("cmd.run takes a folder, an environment and a shell", async () => {
  const cwd = scratchFolder();
  const options = keywords({ cwd, env: [{ A: 1 }, { LC_TIME: "POSIX" }], shell: "/bin/sh" });
  expect(await call("cmd.run", 'echo "$0 $PWD $A $LC_TIME $LC_COLLATE"', options)).toEqual(
    ok(`/bin/sh ${cwd} 1 POSIX C`),
  );
});

test.each(["/no/such/folder", "/dev/null", "."])("cmd.run does not run in %s", async (cwd) => {
  expect(await call("cmd.run", "pwd", cwd)).toEqual(
    failure(`ERROR: Specified cwd '${cwd}' either not absolute or does not exist`),
  );
});

test("cmd.run ends a command that runs out of time", async () => {
  expect(await call("cmd.run", "sleep 600", "timeout=0.05")).toEqual(ok("sleep 600 : Timed out after 0.05 seconds"));
});

test("cmd.run ends when the job is aborted", async () => {
  const job = new AbortController();
  const folder = scratchFolder();
  const running = callFunction("cmd.run", ["touch started; exec sleep 600", folder], {
    ...context,
    signal: job.signal,
  });
  await until("the command to start", () => existsSync(join(folder, "started")));
  job.abort();
  expect(await running).toEqual({ return: "", retcode: -15, success: false });
});

test("cmd.run says how much output it cut", async () => {
  const kept = 32 * 1024 * 1024;
  const text = (await call("cmd.run", `head -c ${kept + 5} /dev/zero`)).return as string;
  expect(text.slice(kept - 1)).toBe("\0\n[output cut: 5 more bytes were not kept]");
});

test("a failure to start a process is an outcome", async () => {
  const broken = { ...context, processes: { shell: () => Promise.reject(new Error("out of processes")) } };
  expect(await callFunction("cmd.run", ["id"], broken)).toEqual(failure("ERROR: out of processes"));
});

test("the match functions judge by the minion's id and grains", async () => {
  expect(await call("match.compound", "w* and G@id:web and not I@a:b")).toEqual(ok(true));
  expect(await call("match.grain", "id|w*", "delimiter=|")).toEqual(ok(true));
  expect(await call("match.list", keywords({ tgt: ["db"] }))).toEqual(ok(false));
  expect(await call("match.glob", "db*", "db1")).toEqual(ok(true));
  expect(await call("match.pcre", "w++")).toEqual(
    failure("ERROR: this minion cannot tell whether it matches the target"),
  );
});

test("the version is one that Salt can parse", async () => {
  expect((await call("test.version")).return).toMatch(/^brine-\d+\.\d+\.\d+$/);
});
