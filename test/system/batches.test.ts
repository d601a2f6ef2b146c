import { beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { RETURNS, START, STEPS, STOP } from "../../src/control/batches/procedures.ts";
import { jobFolder } from "../../src/control/salt/job-folder.ts";
import { ControlClient } from "../../src/control/socket/client.ts";
import { clock } from "../../src/io/clock.ts";
import { network } from "../../src/io/network.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { Turnstile, TwoRelayTree } from "../support/batches.ts";
import { killHard } from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { publish, storedReturns, untilStored, untilWarned } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { RunningCommand } from "../support/running-command.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

/** In the order in which a batch takes them, so that each slice spans levels. */
const ALL = ["m1", "m2", "m3", "m4", "m5"];
const allDone = Object.fromEntries(ALL.map((id) => [id, "done"]));

const SETTINGS = {
  timeout: 30,
  sharedsecret: "secret",
  external_auth: { sharedsecret: { "fred|anna": [{ "m[12]": ["cmd.run"] }] } },
};
const as = (name: string): string[] => ["-a", "sharedsecret", "--username", name, "--password", "secret"];

describeDaemons("batches through two relays", () => {
  const tree = new TwoRelayTree({ top: ["m2"], upper: ["m3"], lower: ["m1", "m4", "m5"] }, SETTINGS);
  const { top } = tree;
  const watch = (...args: string[]) => RunningCommand.on(top, "exec", ["--out=json", ...args]);
  const runner = async (...args: string[]) => JSON.parse((await top.runner(["--out=json", ...args])).stdout);
  const startAsync = async (...args: string[]): Promise<string> => {
    const { stdout } = succeeded(await top.exec(["--async", ...args]));
    expect(stdout).toMatch(/Executed batch command with job ID: \d{20}\n$/);
    return stdout.trim().slice(-20);
  };
  const untilStatus = (jid: string, wanted: Record<string, unknown>) =>
    until(`batch ${jid} to be ${JSON.stringify(wanted)}`, async () => {
      return Bun.deepMatch(wanted, await runner("batch.status", jid));
    });

  beforeAll(() => tree.start());

  test("one window slides over the whole tree, under one jid, with Salt's events", async () => {
    using bus = await watchBus(top);
    const gate = new Turnstile();
    using exec = watch("-b", "2", "*", "cmd.run", gate.command);
    expect((await gate.untilStarted(2)).sort()).toEqual(["m1", "m2"]);
    // The first stays, and the others pass it one by one.
    for (const [index, id] of ["m2", "m3", "m4"].entries()) {
      gate.release(id);
      expect((await gate.untilStarted(index + 3)).slice(2)).toEqual(ALL.slice(2, index + 3));
    }
    await exec.untilPrinted('"m4"');
    gate.releaseAll();

    const outcome = await exec.outcome;
    expect(printedJson(outcome)).toEqual(allDone);
    expect(outcome).toMatchObject({ code: 0, stderr: expect.stringContaining("Executing run on ['m1', 'm2']") });
    expect(gate.mostAtOnce).toBe(2);

    const { data } = await bus.waitFor(/^salt\/batch\/\d+\/complete$/);
    expect(data).toMatchObject({ fun: "cmd.run", tgt: "*", completed: 5, failed: 0, total_minions: 5 });
    const [first, second] = bus.tagged(/^salt\/batch\//);
    expect(first).toMatchObject({ tag: `salt/batch/${data.jid}/new`, data: { total_minions: 5, batch_size: 2 } });
    expect(second).toMatchObject({ tag: `salt/batch/${data.jid}/progress`, data: { active: 2, pending: 3 } });
    expect(await runner("jobs.lookup_jid", `${data.jid}`)).toEqual(allDone);
  });

  test("a share is of those that match, by data too, and the highest retcode is the exit status", async () => {
    const outcome = await top.exec([
      "-b",
      "67%",
      "-G",
      "level:lower",
      "cmd.run",
      "echo $MINION; exit $(echo $MINION | cut -c2)",
    ]);
    expect(outcome.stdout).toStartWith("\nExecuting run on ['m1', 'm4']\n\n");
    expect(outcome.stdout.match(/^ {4}m\d$/gm)?.sort()).toEqual(["    m1", "    m4", "    m5"]);
    expect(outcome.code).toBe(5);
  });

  test("--batch-wait keeps a slot empty", async () => {
    const jid = await startAsync("-b", "2", "--batch-wait", "3600", "*", "test.ping");
    await untilStatus(jid, { completed: 2, active: 0, pending: 3, halted: false });
    expect(await runner("batch.list_active")).toMatchObject([{ jid, fun: "test.ping", total: 5, batch_size: 2 }]);
    expect(await runner("batch.stop", jid)).toBe(true);
    expect(await runner("batch.list_active")).toEqual([]);
    expect(await runner("batch.status", jid)).toMatchObject({ pending: 3, halted: true, halted_reason: "stop" });
    expect(await runner("batch.status", jid)).not.toHaveProperty("members");
    expect(await runner("batch.status", jid, "members=True")).toMatchObject({
      members: { completed: ["m1", "m2"], active: [], pending: ["m3", "m4", "m5"], failed: [] },
    });
    expect(await top.runner(["batch.stop", jid])).toMatchObject({ code: 1, stdout: "False\n" });

    const outcome = await top.exec(["--out=json", "-b", "2", "--batch-wait", "0.2", "*", "test.ping"]);
    expect(Object.keys(printedJson(outcome)).sort()).toEqual(ALL);
  });

  test("an unknown batch has no status", async () => {
    expect(await top.runner(["batch.status", "20200101000000000000"])).toMatchObject({ code: 1, stdout: "None\n" });
  });

  test("--failhard sends no more after a failure, and waits for those that run", async () => {
    const gate = new Turnstile();
    using exec = watch("-b", "2", "--failhard", "*", "cmd.run", gate.command);
    gate.release("m1", 3);
    await exec.untilPrinted('"m1"');
    gate.releaseAll();
    const outcome = await exec.outcome;
    expect(printedJson(outcome)).toEqual({ m1: "done", m2: "done" });
    expect(outcome.stderr).toContain("halted (failhard)\nbrine exec: not sent to 3 minions: m3, m4, m5");
    expect(outcome.code).toBe(3);
    expect(gate.started).toHaveLength(2);
  });

  test("--batch-safe-limit makes a batch only of a job that reaches it", async () => {
    const limited = (limit: string) =>
      top.exec(["--batch-safe-limit", limit, "--batch-safe-size", "4", "*", "test.ping"]);
    expect((await limited("5")).stdout).toContain("Executing run on ['m1', 'm2', 'm3', 'm4']");
    expect(await limited("6")).toMatchObject({ code: 0, stderr: "", stdout: expect.not.stringContaining("Executing") });
  });

  test("a target that is malformed or matches nothing starts no batch", async () => {
    using bus = await watchBus(top);
    expect(await top.exec(["-b", "1", "-E", "m(", "test.ping"])).toMatchObject({ code: 1, stdout: "" });
    expect((await top.exec(["-b", "1", "nobody", "test.ping"])).code).toBe(2);
    await top.exec(["m2", "test.echo", "last"]);
    await bus.waitFor(/\/ret\/m2$/);
    expect(bus.tagged(/\/new$/).map(({ data }) => data.fun)).toEqual(["test.echo"]);
  });

  test("Ctrl-C stops the batch, and those that run finish", async () => {
    const gate = new Turnstile();
    using exec = watch("-b", "2", "*", "cmd.run", gate.command);
    await gate.untilStarted(2);
    await exec.untilPrinted("Executing run on");
    exec.child.kill("SIGINT");
    const { code, stderr } = await exec.outcome;
    expect(code).toBe(1);
    expect(stderr).toContain("m1, m2: The job is still running.\nbrine exec: not sent to 3 minions: m3, m4, m5");
    const jid = stderr.trim().slice(-20);
    gate.releaseAll();
    await untilStatus(jid, { completed: 2, active: 0, pending: 3, halted_reason: "stop" });
    expect(gate.started).toHaveLength(2);
  });

  test("batch.stop with kill=True sends saltutil.kill_job to those that run", async () => {
    using bus = await watchBus(top);
    const gate = new Turnstile();
    const jid = await startAsync("-b", "1", "*", "cmd.run", gate.command);
    await gate.untilStarted(1);
    expect(await runner("batch.status", jid, "members=True")).toMatchObject({ members: { active: ["m1"] } });
    expect(await runner("batch.stop", jid, "kill=True")).toBe(true);
    const killing = await until("the kill", () => bus.events.find(({ data }) => data.fun === "saltutil.kill_job"));
    expect(killing.data).toMatchObject({ tgt: ["m1"], arg: [jid] });
    gate.releaseAll();
  });

  test("a restricted caller's batch runs under their name and rules, and no other can follow or stop it", async () => {
    const refused = await top.exec([...as("fred"), "-b", "1", "*", "cmd.run", "true"]);
    expect(refused).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining('"m3"') });

    using bus = await watchBus(top);
    const gate = new Turnstile();
    using exec = watch(...as("fred"), "-b", "1", "m[12]", "cmd.run", gate.command);
    await gate.untilStarted(1);
    const jid = `${(await bus.waitFor(/^salt\/batch\/\d+\/new$/)).data.jid}`;
    const credentials = { eauth: "sharedsecret", username: "anna", password: "secret" };
    const anna = new ControlClient({ clock, network }, top.sockDir, { credentials });
    await expect(anna.call(STEPS, { jid, after: 0 })).rejects.toThrow("is another caller's");
    await expect(anna.call(RETURNS, { jid, cursor: 0 })).rejects.toThrow("is another caller's");
    await expect(anna.call(STOP, { jid, kill: false })).rejects.toThrow("is another caller's");
    const policy = { size: 1, wait: 0, failhard: false, timeout: 5, gather_job_timeout: 5 };
    const beyond = { jid: "20200101000000000001", load: pack({ fun: "cmd.run", arg: ["true"], tgt: "m1" }), policy };
    await expect(anna.call(START, { ...beyond, members: ["m1", "m3"] })).rejects.toThrow('"m3"');
    anna.close();

    gate.releaseAll();
    expect(printedJson(await exec.outcome)).toEqual({ m1: "done", m2: "done" });
    expect((await bus.waitFor(`salt/job/${jid}/ret/m2`)).data.user).toBe("fred");
  });

  test("a batch and its command outlast a kill and a restart of the master, and each minion runs once", async () => {
    const gate = new Turnstile();
    using exec = watch("-b", "2", "*", "cmd.run", gate.command);
    await gate.untilStarted(2);
    await killHard(top);
    gate.release("m1");
    await top.start();
    await gate.untilStarted(3);
    gate.release("m2");
    await top.restart();
    gate.releaseAll();

    const outcome = await exec.outcome;
    expect(printedJson(outcome)).toEqual(allDone);
    expect(outcome.stdout.match(/done/g)).toHaveLength(5);
    expect(outcome.code).toBe(0);
    expect(gate.started.sort()).toEqual(ALL);
    expect(gate.mostAtOnce).toBe(2);
  });

  test("Ctrl-C while the master is away stops the batch once it is back", async () => {
    const gate = new Turnstile();
    using exec = watch("-b", "1", "*", "cmd.run", gate.command);
    await gate.untilStarted(1);
    await exec.untilPrinted("Executing run on");
    await top.stop();
    exec.child.kill("SIGINT");
    await exec.untilPrinted("stopping batch");
    await top.start();
    expect((await exec.outcome).stderr).toContain("it is stopped");
    gate.releaseAll();
    await untilStatus(exec.printed.stderr.trim().slice(-20), { completed: 1, pending: 4, halted: true });
  });

  test("a batch in Salt's files is taken over at the start, but only if its first slice ran here", async () => {
    const begun = await publish(top, ["m2"], "test.ping");
    const foreign = "20200101000000000000";
    const settings = { cachedir: top.cacheDir, hash_type: "sha256" } as const;
    const state = {
      ...{ driver: "master", halted: false, tgt: "m*", tgt_type: "glob", active: { m2: 0 }, pending: ["m3", "m1"] },
      ...{ batch_size: 1, batch_wait: 0, failhard: false, timeout: 30, gather_job_timeout: 10, created: 0 },
    };
    await top.stop();
    for (const jid of [begun, foreign]) writeFiles(jobFolder(settings, jid), { ".batch.p": pack(state) });
    writeFiles(top.cacheDir, { "batch_active.p": pack([foreign, begun]) });
    await top.start();

    await untilStatus(begun, { tgt: "m*", total: 3, completed: 3 });
    await untilWarned(top, "its other minions will not run");
    const left = unpack(readFileSync(join(jobFolder(settings, foreign), ".batch.p")));
    expect(left).toMatchObject({ halted: true, halted_reason: expect.stringContaining("first slice") });
    expect(await storedReturns(top, foreign)).toBeUndefined();
  });

  test("minions behind a relay that restarts let others pass, and then have their turn", async () => {
    const gate = new Turnstile();
    const jid = await startAsync("-b", "1", "-L", "m2,m4,m5", "cmd.run", gate.command);
    await gate.untilStarted(1);
    await tree.lower.stop();
    await until("the top to miss the relay", async () => {
      return (await top.exec(["--preview-target", "m4"])).stderr.includes("would not reach");
    });
    gate.releaseAll();
    await untilStatus(jid, { completed: 1, active: 0, pending: 2 });
    await tree.lower.start();
    expect(await untilStored(top, jid, ["m2", "m4", "m5"])).toEqual({ m2: "done", m4: "done", m5: "done" });
  });

  test("a minion that vanishes in its turn is given up aloud, and the batch goes on", async () => {
    const gate = new Turnstile();
    top.configure("master", { gather_job_timeout: 2 });
    using exec = watch("-t", "2", "-b", "1", "-L", "m1,m2", "cmd.run", gate.command);
    await gate.untilStarted(1);
    await killHard(tree.minion("m1"));
    gate.release("m2");
    const outcome = await exec.outcome;
    gate.releaseAll();
    expect(printedJson(outcome)).toEqual({ m1: expect.stringContaining("may have run it"), m2: "done" });
    expect(outcome.stderr).toMatch(/gave up m1\. .* 1 minion may now be running beyond the batch's size/);
    expect(outcome.code).toBe(1);
    await untilWarned(top, "may still be running its job");
  });

  test("a minion that is away takes no slot, and is reported with its reason", async () => {
    const outcome = await top.exec(["--out=json", "-b", "50%", "*", "test.ping"]);
    expect(outcome.stderr).toContain("Executing run on ['m2', 'm3']");
    expect(printedJson(outcome)).toMatchObject({ m1: expect.stringContaining("[Not connected]"), m5: true });
    expect(outcome.code).toBe(1);
  });
});
