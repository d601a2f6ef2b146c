/** Salt's runners, reactions and schedule through the bridge, against Salt's own tools on the same host. */
import { beforeAll, expect, test } from "bun:test";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { FOLLOW_RUN, PREPARE_RUN } from "../../src/control/runners/inside/procedures.ts";
import { ControlClient } from "../../src/control/socket/client.ts";
import { clock } from "../../src/io/clock.ts";
import { network } from "../../src/io/network.ts";
import { NIL, pack } from "../../src/wire/msgpack.ts";
import { bridgeStatus, withBridge } from "../support/bridge.ts";
import { brineMaster, killHard } from "../support/brine-hosts.ts";
import { askClear } from "../support/clear-request.ts";
import { printedJson, run, succeeded } from "../support/command.ts";
import { EventWriter } from "../support/event-writer.ts";
import { BRINE } from "../support/host.ts";
import { untilLogged } from "../support/logged.ts";
import { MinionHost } from "../support/minion-host.ts";
import { Reactions, untilRule } from "../support/reactions.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { writeFiles } from "../support/scratch.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

const SITE_RUNNER = `
import os, time

def echo(first, second=2, name=None):
    "Gives its arguments back."
    __jid_event__.fire_event({"message": "half way"}, "progress")
    return [first, second, name]

def lookup(key, user):
    return [key, user]

def code(number):
    return {"retcode": number}

def bounce():
    import salt.client
    salt.client.get_local_client(mopts=__opts__).cmd_async("web", "test.echo", ["bounce"])

def held(path):
    open(path + ".begun", "w").close()
    while not os.path.exists(path):
        time.sleep(0.05)
    return "released"
`;

const CLIENTS = `
import json, sys, salt.config, salt.exceptions, salt.runner, salt.wheel
opts = salt.config.client_config(sys.argv[1])
anna = {"eauth": "sharedsecret", "username": "anna", "password": "secret"}
def attempt(client, **low):
    try:
        return client(opts).cmd_sync({**anna, **low})
    except salt.exceptions.SaltException as error:
        return type(error).__name__
print(json.dumps([
    attempt(salt.runner.RunnerClient, fun="site.echo", arg=["a"], second=3),
    attempt(salt.runner.RunnerClient, fun="manage.present"),
    attempt(salt.runner.RunnerClient, fun="site.code", arg=[1]),
    attempt(salt.runner.RunnerClient, fun="site.echo", arg=["a"], password="wrong"),
    attempt(salt.wheel.WheelClient, fun="key.list", match="accepted")["data"]["return"],
    attempt(salt.wheel.WheelClient, fun="key.accept", match="web")["data"]["return"],
    attempt(salt.wheel.WheelClient, fun="key.delete", match="web"),
]))
`;

function cases(release: Release): void {
  const site = new Reactions();
  site.file("runners/site.py", SITE_RUNNER);
  const rules = {
    styles: site.file(
      "styles.sls",
      "new:\n  runner.site.echo:\n    - args:\n      - first: {{ data['n'] }}\n" +
        "old:\n  runner.site.echo:\n    - first: x\n    - second: 1.0\n" +
        "both:\n  runner.site.echo:\n    - arg: [y]\n    - kwarg: {second: z}\n",
    ),
    python: site.file(
      "python.sls",
      "#!py\ndef run():\n    return {'x': {'runner.site.echo': [{'args': {'first': data['text']}}]}}\n",
    ),
    "salt/job/*/ret/web": site.file(
      "bounce.sls",
      "{% if data['return'] == 'bounce' %}x: runner.site.bounce{% endif %}",
    ),
    again: site.file("again.sls", "x:\n  local.event.send:\n    - tgt: web\n    - arg: [again]\n"),
  };
  const master = brineMaster(
    withBridge(release, {
      runner_dirs: [join(site.folder, "runners")],
      reactor: Object.entries(rules).map(([tag, file]) => ({ [tag]: file })),
      brine: { reactor_repeats: 2 },
      sharedsecret: "secret",
      external_auth: {
        sharedsecret: {
          anna: [
            { "@runner": ["site.echo", "site.lookup", "manage.present"] },
            { "@wheel": ["key.list", "key.accept", "config.apply"] },
          ],
        },
      },
    }),
  );
  const web = new MinionHost({ software: release, id: "web", master });
  const anna = ["-a", "sharedsecret", "--username=anna", "--password=secret"];
  const undated = (text: string): string => text.replaceAll(/(_stamp"?|Started|Duration|run time):\s+.*/g, "$1");

  beforeAll(async () => {
    await master.start();
    await web.start();
    writeFiles(master.fileRoot, {
      "fails.sls":
        "step:\n  salt.function:\n    - name: test.echo\n    - tgt: web\n    - arg: [hi]\nbad:\n  test.fail_without_changes\n",
    });
  });

  test.each([
    [["site.echo", "1.0", "second={a: [1, true]}"], 0],
    [["site.code", "3", "--out=json"], 3],
    [["state.orchestrate", "fails"], 1],
  ])("brine run %j prints and exits as salt-run does", async (args, code) => {
    const [brine, stock] = await Promise.all([master.runner(args), master.stock(release, "salt-run", args)]);
    expect([undated(brine.stdout), brine.code]).toEqual([undated(stock.stdout), stock.code]);
    expect(brine.code).toBe(code);
  });

  test("a runner or an argument that Salt lacks is a mistake, and -d lists both kinds of runner", async () => {
    const asked = [["manage.stats"], ["site.echo", "1", "third=3"], ["-d", "site"], ["-d", "manage"]];
    const [unknown, extra, docs, mixed] = await Promise.all(asked.map((args) => master.runner(args)));
    expect(unknown).toMatchObject({
      code: 64,
      stderr: expect.stringContaining("not available; did you mean manage.status?"),
    });
    expect(extra).toMatchObject({ code: 64, stderr: expect.stringContaining("no such argument: third") });
    expect(docs?.stdout).toContain("site.echo:\nGives its arguments back.");
    expect(mixed?.stdout).toMatch(/^manage\.status \[output\].*^manage\.safe_accept:/ms);
  });

  test("the access rules decide, and name the user in the events", async () => {
    using bus = await master.events();
    expect(await master.runner([...anna, "site.code", "0"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no rule lets "anna" run "site.code"'),
    });
    const { stderr } = succeeded(await master.runner([...anna, "--async", "site.echo", "later"]));
    const [tag, jid = ""] = /salt\/run\/(\d+)/.exec(stderr) ?? [];
    expect((await bus.waitFor(`${tag}/ret`)).data).toMatchObject({ user: "anna", return: ["later", 2, null] });
    expect((await master.runner(["jobs.lookup_jid", jid])).stdout).toContain("later");
  });

  test("a request that is refused leaves the master's key as it was", async () => {
    const path = join(master.cacheDir, `.${userInfo().username}_key`);
    const key = readFileSync(path, "utf8");
    chmodSync(path, 0o640);
    const { error } = await askClear(master, { cmd: "runner", fun: "manage.present", key: "wrong" });
    chmodSync(path, 0o600);
    expect([error?.name, readFileSync(path, "utf8")]).toEqual(["UserAuthenticationError", key]);
  });

  test("credentials stay out of events, and arguments that share their names are passed", async () => {
    using bus = await master.events();
    const key = readFileSync(join(master.cacheDir, `.${userInfo().username}_key`), "utf8");
    const signIn = { eauth: "sharedsecret", username: "anna", password: "secret" };
    const ask = (load: object) => askClear<{ tag: string }>(master, { ...signIn, ...load });
    const resultOf = async (load: object) => (await bus.waitFor(`${(await ask(load)).tag}/ret`)).data;
    const lookup = { cmd: "runner", fun: "site.lookup", key, kwarg: { key: "k", user: "u" } };
    expect(await resultOf(lookup)).toMatchObject({ user: "anna", return: ["k", "u"] });
    expect(await resultOf({ cmd: "wheel", fun: "key.accept", match: "web", key })).toMatchObject({ success: true });
    const apply = { cmd: "wheel", fun: "config.apply" };
    expect((await resultOf({ ...apply, key: "k" })).return).toBe("VALUE is missing");
    expect((await resultOf({ ...apply, key })).return).toBe("KEY is missing");
    const fired = JSON.stringify(bus.tagged(/^salt\/(run|wheel)\//));
    expect([fired.includes(key), fired.includes('"secret"')]).toEqual([false, false]);
  });

  test.each([
    ["nil", NIL],
    ["a list that is cut short", pack(["a", "b"]).subarray(0, -1)],
    ["a list with bytes after it", Buffer.concat([pack(["a"]), pack("more")])],
  ])("arguments that are %s are refused, and the master goes on", async (_, arg) => {
    const control = new ControlClient({ clock, network }, master.sockDir);
    const outcome = await control
      .call(PREPARE_RUN, { fun: "site.echo", arg, user: "tester" })
      .then((prepared) => control.call(FOLLOW_RUN, { jid: "jid" in prepared ? prepared.jid : "" }))
      .catch(String);
    control.close();
    expect(outcome).toMatch(/must be one list|cut short|truncated|ends/);
    succeeded(await master.runner(["manage.present"]));
  });

  test("Salt's own clients run runners and wheel functions, under the same rules", async () => {
    const { stdout } = succeeded(
      await run([stockProgram(release, "python"), "-c", CLIENTS, join(master.configDir, "master")]),
    );
    const [refused, keys] = ["EauthAuthenticationError", { minions: ["web"] }];
    expect(JSON.parse(stdout)).toEqual([["a", 3, null], ["web"], refused, refused, keys, keys, refused]);
    const forged = await askClear(master, { cmd: "wheel", fun: "key.delete", match: "*", key: "wrong" });
    expect([forged.error?.name, master.keysIn("minions")]).toEqual(["UserAuthenticationError", ["web"]]);
  });

  test("a reaction passes arguments in each style, and Salt renders what Brine declines", async () => {
    using bus = await master.events();
    using writer = await EventWriter.connect(master);
    writer.fire("styles", { n: 7 });
    writer.fire("python", { text: "{{ 6 * 7 }}" });
    const returns = () => bus.tagged(/^salt\/run\/\d+\/ret$/).map(({ data }) => data.return);
    await until("four runs", () => returns().length === 4);
    expect(returns().sort()).toEqual([
      [7, 2, null],
      ["x", 1, "old"],
      ["y", "z", null],
      ["{{ 6 * 7 }}", 2, null],
    ]);
  });

  test("a loop through a minion's event is cut", async () => {
    using writer = await EventWriter.connect(master);
    writer.fire("again");
    expect((await untilLogged(master, "cut a loop")).loop).toBe("again (x) -> again (x)");
    expect(await untilRule(master, "again", ({ queued }) => queued === 0)).toMatchObject({ fired: 3, loops: 1 });
  });

  test("a loop through the job of a runner is cut", async () => {
    succeeded(await master.runner(["site.bounce"]));
    expect(await untilRule(master, "salt/job/*/ret/web", ({ loops }) => loops > 0)).toMatchObject({
      fired: 3,
      failed: 0,
    });
  });

  const untilHeld = (name: string) =>
    until("the runner to begin", () => existsSync(join(site.folder, `${name}.begun`)));

  test("a runner goes on through a restart in place", async () => {
    const outcome = master.runner(["site.held", join(site.folder, "go"), "--out=txt"]);
    await untilHeld("go");
    await master.restartInPlace();
    site.file("go", "");
    expect(await outcome).toMatchObject({ code: 0, stdout: "released\n" });
  });

  test("so does one that has been given its jid, and has not begun", async () => {
    const control = new ControlClient({ clock, network }, master.sockDir);
    const prepared = await control.call(PREPARE_RUN, { fun: "manage.present", arg: pack([]), user: "tester" });
    await master.restartInPlace();
    const followed = await control.call(FOLLOW_RUN, { jid: "jid" in prepared ? prepared.jid : "" });
    control.close();
    expect(followed.events).toMatchObject([{ suffix: "new" }]);
  });

  test("an interrupt ends the runner, and a crash is reported without running it again", async () => {
    const held = (name: string) => ["site.held", join(site.folder, name)];
    const command = Bun.spawn([...BRINE, "run", "-c", master.configDir, ...held("interrupted")]);
    await untilHeld("interrupted");
    command.kill("SIGINT");
    expect(await command.exited).toBe(130);
    await until("its end", async () => (await bridgeStatus(master)).runs.length === 0);

    const outcome = master.runner(held("killed"));
    await untilHeld("killed");
    await killHard(master);
    await master.start();
    expect(await outcome).toMatchObject({ code: 1, stderr: expect.stringContaining("the runner was cut off") });
  });

  test("the schedule runs Salt's runners and Brine's, and keeps to maxrunning", async () => {
    const schedule = {
      theirs: { function: "site.echo", hours: 1, args: ["tick"], kwargs: { second: 0.5 } },
      ours: { function: "jobs.list_jobs", seconds: 1, kwargs: { search_function: "none" }, metadata: { a: 1 } },
      bySalt: { function: "manage.present", cron: "* * * * * */2" },
      unreadable: { function: "manage.present", when: "the day after never" },
      long: { function: "site.held", seconds: 1, args: [join(site.folder, "never")] },
    };
    master.configure("master", { schedule });
    using bus = await master.events();
    await master.restartInPlace();
    const returnOf = (name: string) =>
      until(name, () => bus.tagged("__schedule_return").find(({ data }) => data.schedule === name)?.data);
    const common = { cmd: "_return", jid: "req", success: true, retcode: 0 };
    const theirs = await returnOf("theirs");
    expect(theirs).toMatchObject({ ...common, fun_args: ["tick", { second: 0.5 }], return: ["tick", 0.5, null] });
    expect(await returnOf("ours")).toMatchObject({ ...common, id: theirs.id, metadata: { a: 1 }, return: {} });
    expect(await returnOf("bySalt")).toMatchObject(common);
    expect((await untilLogged(master, "the scheduled job unreadable never runs")).date).toBe("the day after never");

    type Shown = Record<string, Record<string, unknown>>;
    const shown = async () => printedJson<Shown>(await master.runner(["brine.status", "--out=json"])).schedule;
    const next = (await shown())?.theirs?.next;
    await untilHeld("never");
    await master.restartInPlace();
    await until("a run to be skipped", async () => (await shown())?.long?.skipped);
    expect(await shown()).toMatchObject({ long: { running: 1, runs: 1 }, theirs: { next } });
  });
}

for (const release of process.env.BRINE_MATRIX === "full" ? RELEASES : RELEASES.slice(-1)) {
  await describeWithSalt(`automation with Salt ${release} as the bridge`, [release], () => cases(release));
}
