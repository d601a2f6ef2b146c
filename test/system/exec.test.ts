import { beforeAll, expect, test } from "bun:test";
import { brineMaster, brineMinion, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { untilStored } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { Probe } from "../support/probe.ts";
import { RunningCommand } from "../support/running-command.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

describeDaemons("brine exec", () => {
  // A command that waited for this timer would fail its test.
  const master = brineMaster({ timeout: 600, gather_job_timeout: 4 });
  const json = (...args: string[]) => master.exec(["--out=json", ...args]);
  /** With --ttl, so that a busy machine cannot make the job expire on its way. */
  const hurried = (seconds: number) => ["--out=json", "--ttl", "60", "-t", String(seconds)];

  beforeAll(async () => {
    await startBelow(await master.start(), ...["web1", "web2", "db1"].map((id) => brineMinion(id, master)));
    master.preAccept(brineMinion("silent", master));
  });

  test("a glob reaches the minions that match, and ends on the last return", async () => {
    const outcome = await json("web*", "test.ping");
    expect(printedJson(outcome)).toEqual({ web1: true, web2: true });
    expect(outcome).toMatchObject({ code: 0, stderr: "" });
  });

  test("-L takes a list, in which a glob is only a name", async () => {
    expect(printedJson(await json("-L", "web2,db1,web*", "test.ping"))).toEqual({ web2: true, db1: true });
  });

  test("arguments are YAML, and name=value is a keyword", async () => {
    expect(printedJson(await json("db1", "test.echo", "{a: [1, true, é]}"))).toEqual({ db1: { a: [1, true, "é"] } });
    expect(printedJson(await json("db1", "cmd.run", "pwd", "cwd=/"))).toEqual({ db1: "/" });
  });

  test("the default output is nested", async () => {
    const { stdout } = await master.exec(["db1", "test.echo", "{ports: [80], up: true}"]);
    expect(stdout).toBe("db1:\n    ----------\n    ports:\n        - 80\n    up:\n        True\n");
  });

  test("--async prints a jid without waiting", async () => {
    const probe = new Probe();
    const { code, stdout } = await master.exec(["--async", "db1", "cmd.run", probe.heldCommand]);
    expect(stdout).toMatch(/^Executed command with job ID: \d{20}\n$/);
    expect(code).toBe(0);
    probe.release();
    expect(await untilStored(master, stdout.trim().slice(-20), ["db1"])).toEqual({ db1: "done" });
  });

  // biome-ignore format: a table
  const failures: [what: string, args: string[], code: number, text: string][] = [
    ["a command that fails", ["db1", "cmd.run", "echo broken; exit 3"], 1, "broken"],
    ["an unknown function", ["db1", "no.such"], 1, "'no.such' is not available."],
    ["a target that matches nothing", ["mail*", "test.ping"], 2, "No minions matched the target"],
    ["a missing function", ["db1"], 64, "--help"],
    ["a timeout that is no number", ["-t", "soon", "db1", "test.ping"], 64, "--timeout takes a number"],
  ];
  for (const [what, args, code, text] of failures) {
    test(`${what} exits with ${code}`, async () => {
      const outcome = await master.exec(args);
      expect(outcome.stdout + outcome.stderr).toContain(text);
      expect(outcome.code).toBe(code);
    });
  }

  test("each return is printed as it comes, and -t ends the wait for a silent minion", async () => {
    using exec = RunningCommand.on(master, "exec", [...hurried(2), "-L", "db1,silent", "test.ping"]);
    await exec.untilPrinted("db1");
    expect(exec.printed.stdout).not.toContain("silent");
    const outcome = await exec.outcome;
    expect(printedJson(outcome)).toEqual({ db1: true, silent: "Minion did not return. [No response]" });
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringMatching(/jobs\.lookup_jid \d{20}/) });
  });

  test("a job that outlasts the timeout is waited for while its minion says that it runs", async () => {
    using bus = await watchBus(master);
    const probe = new Probe();
    using exec = RunningCommand.on(master, "exec", [...hurried(1), "db1", "cmd.run", probe.heldCommand]);
    // Each comes a second or more after the last, so these outlast both timeouts together.
    await until("six questions", () => bus.tagged(/\/ret\/db1$/).length >= 6);
    probe.release();
    const outcome = await exec.outcome;
    expect(printedJson(outcome)).toEqual({ db1: "done" });
    expect(outcome.code).toBe(0);
  });

  test("Ctrl-C ends the wait, and says how to find the returns", async () => {
    using exec = RunningCommand.on(master, "exec", ["-L", "db1,silent", "test.ping"]);
    await exec.untilPrinted("db1");
    exec.child.kill("SIGINT");
    const { code, stderr } = await exec.outcome;
    expect(code).toBe(1);
    const advice = stderr.match(/brine run (.*)/)?.[1]?.split(" ") ?? [];
    expect((await master.runner(advice)).stdout).toBe("db1:\n    True\n");
  });

  test("without a master it fails at once, and says so", async () => {
    await master.stop();
    const outcome = await master.exec(["*", "test.ping"]);
    expect(outcome).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("is brine master") });
  });
});
