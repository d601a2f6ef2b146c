import { beforeAll, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../package.json";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { succeeded } from "../support/command.ts";
import { publish, storedReturns, untilOutboxesEmpty, untilStatus, untilStored } from "../support/control.ts";
import { EventWriter } from "../support/event-writer.ts";
import type { MasterHost } from "../support/master-host.ts";
import { Probe } from "../support/probe.ts";
import { RunningCommand } from "../support/running-command.ts";
import { describeDaemons } from "../support/suite.ts";
import { untilMapped } from "../support/tree.ts";
import { until } from "../support/until.ts";

const AWAY = expect.stringMatching(/^It was away when the job went out; not connected since \d{4}/);

const MONITORING = ["manage.up", "jobs.active", "jobs.exit_success", "cache.grains"];

describeDaemons("brine run through two levels of relays", () => {
  // A runner that waited for these timers would fail the test.
  const top = brineTop({
    timeout: 600,
    syndic_wait: 600,
    nodegroups: { databases: "G@role:db" },
    sharedsecret: "secret",
    external_auth: { sharedsecret: { monitor: [{ "@runner": MONITORING }] } },
  });
  const upper = brineRelay("upper", top, { order_masters: true });
  const lower = brineRelay("lower", upper);
  const dead = brineMinion("dead", lower, { grains: { role: "db" } });

  const runOn = async (master: MasterHost, ...args: string[]) =>
    JSON.parse(succeeded(await master.runner([...args, "--out=json"])).stdout);
  const run = (...args: string[]) => runOn(top, ...args);

  beforeAll(async () => {
    await startBelow(await top.start(), upper, brineMinion("near", top, { grains: { role: "web" } }));
    await startBelow(upper, lower, brineMinion("middle", upper, { grains: { role: "web" } }));
    await startBelow(lower, dead, brineMinion("deep", lower, { grains: { role: "db" } }));
    await until("the deepest grains", async () => {
      const { dead, deep } = await runOn(lower, "cache.grains");
      return dead?.role && deep?.role;
    });
    await dead.stop();
    await untilMapped(top, "near up", "upper/middle up", "upper/lower/deep up", "upper/lower/dead down");
  });

  test("a dead minion is down at no wait, and a relay is neither up nor down", async () => {
    expect(await run("manage.status")).toEqual({ up: ["deep", "middle", "near"], down: ["dead"] });
    expect(await run("manage.up", "de*")).toEqual(["deep"]);
    expect(await run("manage.down", "tgt=databases", "tgt_type=nodegroup")).toEqual(["dead"]);
    expect(await run("manage.status", "tgt=nobody")).toEqual({ up: [], down: [] });
  });

  test("manage.present publishes nothing", async () => {
    const before = Object.keys(await run("jobs.list_jobs"));
    expect(await run("manage.present")).toEqual(["deep", "middle", "near"]);
    expect(await run("manage.present", "subset=[deep, dead]")).toEqual(["deep"]);
    expect(Object.keys(await run("jobs.list_jobs"))).toEqual(before);
  });

  test("manage.versions sorts the minions under Salt's headings", async () => {
    const release = `brine-${version}`;
    expect(await run("manage.versions")).toEqual({
      Master: release,
      "Up to date": { deep: release, middle: release, near: release },
      "Minion offline": { dead: false },
    });
  });

  test("cache.grains has those of every level, and of a minion that is away", async () => {
    const roles = { dead: { role: "db" }, deep: { role: "db" }, middle: { role: "web" }, near: { role: "web" } };
    expect(await run("cache.grains", "*")).toMatchObject(roles);
    expect(Object.keys(await run("cache.grains", "role:web", "grain"))).toEqual(["middle", "near"]);
    expect(Object.keys(await run("cache.grains", "B@lower", "compound"))).toEqual(["dead", "deep"]);
    expect(await run("cache.pillar", "deep")).toEqual({ deep: {} });
  });

  test("a job is shown with its minions, their returns and the reason for each absence", async () => {
    const jid = await publish(top, ["dead", "deep", "near"], "cmd.run", ["true"]);
    await untilStored(top, jid, ["deep", "near"]);
    const result = { return: "", retcode: 0, success: true };
    const job = {
      Function: "cmd.run",
      Arguments: ["true"],
      Target: ["dead", "deep", "near"],
      "Target-type": "list",
      User: "tester",
      Minions: ["dead", "deep", "near"],
      StartTime: expect.stringMatching(/^\d{4}, \w{3} \d\d \d\d:\d\d:\d\d\.\d{6}$/),
      Result: { deep: result, near: result },
      Absent: { dead: AWAY },
    };
    expect(await run("jobs.list_job", jid)).toEqual({ jid, ...job });
    expect(await run("jobs.print_job", jid)).toEqual({ [jid]: job });
    expect(await run("jobs.exit_success", jid)).toEqual({ dead: false, deep: true, near: true });
    expect(await run("jobs.lookup_jid", jid, "missing=True", "returned=False")).toEqual({
      dead: "Minion did not return",
    });
  });

  test("a command that printed something and failed is no success", async () => {
    const jid = await publish(top, "deep", "cmd.run", ["echo no; exit 3"]);
    await untilStored(top, jid, ["deep"]);
    expect(await run("jobs.exit_success", jid)).toEqual({ deep: false });
  });

  test("a job that began on a relay is readable at the top, before its first return and after", async () => {
    const probe = new Probe();
    const jid = await publish(lower, "*", "cmd.run", [probe.heldCommand]);
    await probe.untilStarted();
    expect(await storedReturns(top, jid)).toBeUndefined();
    const job = { Function: "cmd.run", Arguments: [probe.heldCommand], Target: "*", User: "tester" };
    const Minions = ["dead", "deep"];
    const Absent = { dead: AWAY, deep: "The job is still running." };
    expect(await run("jobs.list_job", jid)).toMatchObject({ ...job, Minions, Absent });
    expect(await run("jobs.list_jobs", `start_time=${jid}`, "search_function=cmd.*")).toMatchObject({ [jid]: job });
    expect(await run("jobs.active")).toEqual({
      [jid]: expect.objectContaining({ ...job, Running: [{ deep: expect.any(Number) }], Returned: [] }),
    });

    probe.release();
    await untilStored(top, jid, ["deep"]);
    const ended = await run("jobs.list_job", jid);
    expect(ended).toMatchObject({ ...job, Minions, Result: { deep: { return: "done" } } });
    expect(ended.Absent).toEqual({ dead: AWAY });
  });

  test("state.event shows an event of the deepest relay", async () => {
    const args = ["state.event", "disk/(full|gone)", "count=1", "pretty=True"];
    using command = RunningCommand.on(top, "run", args);
    await untilStatus(top, "a reader", ({ event_readers }) => event_readers > 0);
    using writer = await EventWriter.connect(lower);
    writer.fire("disk/fine");
    writer.fire("disk/full", { used: 100, mount: "/" });
    const { code, stdout } = await command.outcome;
    expect(stdout).toMatch(/^disk\/full\t\{\n( {4}.*\n)* {4}"mount": "\/",\n {4}"used": 100\n\}\n$/);
    expect(code).toBe(0);
  });

  test("a rule for a runner grants that runner, and no way to read a job or pillar", async () => {
    const monitor = ["-a", "sharedsecret", "--username", "monitor", "--password", "secret"];
    const jid = await publish(top, "deep", "test.echo", ["private"]);
    await untilStored(top, jid, ["deep"]);
    expect(await run(...monitor, "manage.up")).toEqual(["deep", "middle", "near"]);
    expect(await run(...monitor, "jobs.active")).toEqual({});
    expect(await run(...monitor, "jobs.exit_success", jid)).toEqual({ deep: true });
    expect(await run(...monitor, "cache.grains", "deep")).toHaveProperty("deep.role");
    for (const words of [["jobs.lookup_jid", jid], ["cache.pillar"], ["manage.versions"], ["state.event"]]) {
      const refused = { code: 1, stdout: "", stderr: expect.stringContaining("no rule lets") };
      expect(await top.runner([...monitor, ...words])).toMatchObject(refused);
    }
  });

  test("a top with a new store reads the relays' own jobs from them, and not those that came from above", async () => {
    const [below, above] = [
      await publish(lower, "deep", "test.echo", ["mine"]),
      await publish(top, "deep", "test.ping"),
    ];
    for (const jid of [below, above]) await untilStored(top, jid, ["deep"]);
    await untilOutboxesEmpty(upper);
    await top.stop();
    rmSync(join(top.cacheDir, "brine"), { recursive: true });
    await top.start();
    await untilMapped(top, "near up", "upper/middle up", "upper/lower/deep up", "upper/lower/dead down");
    expect(await storedReturns(top, below)).toBeUndefined();
    expect(await run("jobs.lookup_jid", below)).toEqual({ deep: "mine" });
    expect((await top.runner(["jobs.lookup_jid", above])).stderr).toContain("there is no job");
  });

  test("minions behind an unreachable relay are down, and what could not be asked is named", async () => {
    const probe = new Probe();
    const jid = await publish(top, "deep", "cmd.run", [probe.heldCommand]);
    await probe.untilStarted();
    await lower.stop();
    await untilMapped(top, "near up", "upper/middle up", "upper/lower/deep unknown", "upper/lower/dead unknown");

    expect(await run("manage.status")).toEqual({ up: ["middle", "near"], down: ["dead", "deep"] });
    expect(await run("manage.present")).toEqual(["middle", "near"]);
    expect((await run("jobs.list_job", jid)).Absent.deep).toStartWith("Its relay lower is unreachable");
    const grains = await top.runner(["cache.grains", "--out=json"]);
    expect(Object.keys(JSON.parse(grains.stdout))).toEqual(["middle", "near"]);
    expect(grains.stderr).toContain("could not ask lower, so its minions are missing");
    expect(await top.runner(["jobs.lookup_jid", "20200101000000000000"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("could not ask lower"),
    });
  });
});
