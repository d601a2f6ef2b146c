import { beforeAll, expect, test } from "bun:test";
import { ControlClient } from "../../src/control/socket/client.ts";
import { clock } from "../../src/io/clock.ts";
import { network } from "../../src/io/network.ts";
import { decodeForecast } from "../../src/link/forecast.ts";
import { TwoRelayTree } from "../support/batches.ts";
import { brineMinion } from "../support/brine-hosts.ts";
import { printedJson, run } from "../support/command.ts";
import { untilStored } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { BRINE } from "../support/host.ts";
import { Probe } from "../support/probe.ts";
import { RunningCommand } from "../support/running-command.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const ERASE_LINE = "\r\x1b[K";

describeDaemons("brine exec through two relays", () => {
  // A command that waited for this timer would fail its test.
  const settings = { timeout: 600, gather_job_timeout: 4, nodegroups: { deep: "G@level:lower" } };
  const tree = new TwoRelayTree({ top: ["web1"], upper: ["web2"], lower: ["db1", "db2"] }, settings);
  const master = tree.top;
  const json = (...args: string[]) => master.exec(["--out=json", ...args]);
  const reached = async (...args: string[]) => Object.keys(printedJson(await json(...args, "test.ping"))).sort();
  const untilAway = (id: string) =>
    until(`${id} to be away`, async () => (await master.exec(["--preview-target", id])).stderr.includes("not reach"));

  beforeAll(async () => {
    await tree.start();
    master.preAccept(brineMinion("gone", master));
    await untilAway("gone");
  });

  test("a glob reaches the minions that match, and ends on the last return", async () => {
    const outcome = await json("web*", "test.ping");
    expect(printedJson(outcome)).toEqual({ web1: true, web2: true });
    expect(outcome).toMatchObject({ code: 0, stderr: "" });
  });

  test("-L takes a list, in which a glob is only a name", async () => {
    expect(printedJson(await json("-L", "web2,db1,web*", "test.ping"))).toEqual({ web2: true, db1: true });
  });

  test.each(["--static", "--batch=1", "--subset=1", "--preview-target"])(
    "with %s, a listed id that no minion has is named, and fails nothing",
    async (flag) => {
      const outcome = await master.exec([flag, "-L", "db1,nope", "test.ping"]);
      expect(outcome).toMatchObject({ code: 0, stderr: "brine exec: nope: no minion with this id is known\n" });
      expect(outcome.stdout).toContain("db1");
      expect(outcome.stdout).not.toContain("nope");
    },
  );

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

  test("other kinds of target reach every level", async () => {
    expect(await reached("-E", "(web|db)2")).toEqual(["db2", "web2"]);
    expect(await reached("--behind", "lower")).toEqual(["db1", "db2"]);
    expect(await reached("-C", "*2 and not G@level:upper")).toEqual(["db2"]);
    expect(await reached("--hide-timeout", "-N", "deep")).toEqual(["db1", "db2"]);
    expect(await reached("--hide-timeout", "-G", "--delimiter", "=", "level=up*")).toEqual(["web2"]);
  });

  test("--behind takes a path, and says when no relay matches", async () => {
    expect(await reached("--behind", "upper/lower")).toEqual(["db1", "db2"]);
    expect(await master.exec(["--behind", "lower/upper", "test.ping"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no relay below this master matches "lower/upper"'),
    });
  });

  test("a malformed target is refused by the master, and nothing is published", async () => {
    using bus = await watchBus(master);
    const mistakes = { "-C,web* and": 'at word 2, "and"', "-S,10.0.0/33": "10.0.0/33", "-N,none": "none" };
    for (const [target, pointer] of Object.entries(mistakes)) {
      const outcome = await master.exec([...target.split(","), "test.ping"]);
      expect(outcome).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(pointer) });
    }
    await json("db1", "test.echo", "last");
    await bus.waitFor(/\/ret\/db1$/);
    expect(bus.tagged(/\/new$/).map(({ data }) => data.fun)).toEqual(["test.echo"]);
  });

  test("several functions run as one job, and any of them can fail it", async () => {
    const outcome = await json("db1", "test.echo,cmd.run", "a", ",", "echo b; exit 4");
    expect(printedJson(outcome)).toEqual({ db1: { "test.echo": "a", "cmd.run": "b" } });
    expect(outcome.code).toBe(1);
  });

  test("--args-stdin reads more words, flags too", async () => {
    const words = "db1\\ntest.echo\\na b\\n--out=json\\n";
    const command = [...BRINE, "exec", "-c", master.configDir, "--args-stdin"];
    expect(printedJson(await run(["sh", "-c", `printf '${words}' | "$@"`, "sh", ...command]))).toEqual({ db1: "a b" });
  });

  test("an absent minion comes last, with its reason, unless it is hidden", async () => {
    const outcome = await master.exec(["-L", "gone,db1", "test.ping"]);
    expect(outcome.stdout).toMatch(/^db1:\n {4}True\ngone:\n {4}Minion did not return. \[Not connected\] It was away/);
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringMatching(/jobs\.lookup_jid \d{20}/) });
    const hidden = await master.exec(["--hide-timeout", "-L", "gone,db1", "test.ping"]);
    expect(hidden).toMatchObject({ code: 0, stdout: "db1:\n    True\n", stderr: "" });
  });

  test("--static prints one document, and a summary does not spoil it", async () => {
    const outcome = await json("--static", "--summary", "*", "test.ping");
    expect(Object.keys(JSON.parse(outcome.stdout))).toEqual(["db1", "db2", "gone", "web1", "web2"]);
    expect(outcome.stderr).toContain("targeted: 5\n# of minions returned: 4\n# of minions that did not return: 1\n");
    expect(outcome.code).toBe(1);
  });

  test("-v names the job, and the minions in the summary", async () => {
    const { stdout } = await master.exec(["-v", "--summary", "-L", "gone,db1", "cmd.run", "false"]);
    expect(stdout).toMatch(/^Executing job with jid \d{20}\n-{43}\n\n/);
    expect(stdout).toContain("with errors: 1\nMinions not connected: gone\nMinions with failures: db1\n---");
  });

  test("--preview-target lists the whole tree's matches, and runs nothing", async () => {
    const probe = new Probe();
    const outcome = await master.exec(["--preview-target", "-b", "1", "-L", "db2,gone,web1", "cmd.run", probe.command]);
    expect(outcome).toMatchObject({ code: 0, stdout: "- db2\n- gone\n- web1\n" });
    expect(outcome.stderr).toContain("would not reach them now (1 minion): gone");
    expect(await master.exec(["--preview-target", "mail*"])).toMatchObject({ code: 2, stdout: "" });
    expect(probe.runs).toEqual([]);
  });

  test("--subset picks among the minions that are up, at every level", async () => {
    const probe = new Probe();
    const some = await json("--subset", "3", "*", "cmd.run", probe.command);
    expect(Object.values(printedJson(some))).toEqual(["done", "done", "done"]);
    expect(probe.runs).toHaveLength(3);
    expect(await reached("--subset", "5", "*")).toEqual(["db1", "db2", "web1", "web2"]);
    expect((await json("--subset", "1", "gone", "test.ping")).code).toBe(1);
  });

  test("returns are printed as they come; Ctrl-C says who is pending and why, and how to find the returns", async () => {
    const probe = new Probe();
    const command = `if [ $MINION = db2 ]; then ${probe.heldCommand}; else echo quick; fi`;
    using exec = RunningCommand.on(master, "exec", ["-L", "db1,db2,gone", "cmd.run", command]);
    await exec.untilPrinted("quick");
    exec.child.kill("SIGINT");
    const { code, stderr } = await exec.outcome;
    expect(code).toBe(1);
    expect(stderr).toContain("no return yet from 2 minions:\n  db2: The job is still running.\n  gone: It was away");
    const advice = stderr.match(/brine run (.*)/)?.[1]?.split(" ") ?? [];
    expect((await master.runner(advice)).stdout).toBe("db1:\n    quick\n");
    probe.release();
  });

  test("a job that outlasts the timeout is waited for while its minion says that it runs", async () => {
    const probe = new Probe();
    // With --ttl, so that a busy machine cannot make the job expire on its way.
    const hurried = ["--show-jid", "--ttl", "60", "-t", "1"];
    using exec = RunningCommand.on(master, "exec", [...hurried, "db1", "cmd.run", probe.heldCommand]);
    await exec.untilPrinted("\n");
    const jid = exec.printed.stdout.trim().slice(-20);
    const client = new ControlClient({ clock, network }, master.sockDir);
    // The pauses between these grow from a second, so that they outlast both timeouts together.
    await until("five notices", async () => {
      const progress = await client.ask(() => ({ cmd: "follow", jid, cursor: 0, wait_ms: 0 }));
      return (progress?.forecasts.filter((each) => decodeForecast(each).notice).length ?? 0) >= 5;
    }).finally(() => client.close());
    probe.release();
    const outcome = await exec.outcome;
    expect(outcome.stdout).toBe(`jid: ${jid}\ndb1:\n    done\n`);
    expect(outcome.code).toBe(0);
  });

  /** Runs `script` on a terminal, with the command as its arguments, and holds db2 until the screen shows `awaited`. */
  async function onTerminal(script: string, awaited: string): Promise<string> {
    const probe = new Probe();
    const job = ["db*", "cmd.run", `if [ $MINION = db2 ]; then ${probe.heldCommand}; else echo quick; fi`];
    let screen = "";
    const data = (_: unknown, chunk: Uint8Array): void => {
      screen += Buffer.from(chunk).toString();
    };
    await using child = Bun.spawn(
      ["sh", "-c", `${script}; echo end`, "sh", ...BRINE, "exec", "-c", master.configDir, ...job],
      {
        env: { ...process.env, TERM: "xterm", NO_COLOR: "1" },
        terminal: { cols: 60, data },
      },
    );
    await until(`the terminal to show ${awaited}`, () => screen.includes(awaited));
    probe.release();
    await until("the command to end", () => screen.endsWith("end\r\n"));
    child.terminal?.close();
    return screen;
  }

  test("a terminal shows a progress bar, which is erased before each result and at the end", async () => {
    const screen = await onTerminal('"$@"', `[${"#".repeat(15)}${"-".repeat(15)}] 1/2`);
    const left = screen.split("\r\n").map((line) => line.split(ERASE_LINE).at(-1));
    expect(left).toEqual(["db1:", "    quick", "db2:", "    done", "end", ""]);
  });

  test("the bar is not drawn over a pipe's reader, and --progress shows it with only a summary", async () => {
    expect(await onTerminal('"$@" | cat', "quick")).not.toContain(ERASE_LINE);
    const screen = await onTerminal('"$@" --progress', "] 1/2");
    expect(screen).toContain("# of minions returned: 2");
    expect(screen).not.toContain("quick");
  });

  test("a relay that is away is named, with the minions that were behind it", async () => {
    await tree.lower.stop();
    await untilAway("db1");
    const byId = await json("*2", "test.ping");
    expect(printedJson(byId)).toEqual({ web2: true, db2: expect.stringContaining("Its relay lower is unreachable") });
    const byData = await json("-G", "level:*er", "test.ping");
    expect(byData).toMatchObject({ code: 1, stderr: expect.stringMatching(/The relay lower did not answer.*since 2/) });
    const preview = await master.exec(["--preview-target", "-G", "level:*er"]);
    expect(preview.stderr).toContain("could not be surveyed, so more minions may match behind them (1 relay): lower");
  });

  test("without a master it fails at once, and says so", async () => {
    await master.stop();
    const outcome = await master.exec(["*", "test.ping"]);
    expect(outcome).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("is brine master") });
  });
});
