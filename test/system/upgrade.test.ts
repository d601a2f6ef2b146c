import { afterAll, beforeAll, expect, test } from "bun:test";
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { version } from "../../package.json";
import { brineMaster } from "../support/brine-hosts.ts";
import { call, untilStatus } from "../support/control.ts";
import { Daemon } from "../support/daemon.ts";
import { BRINE } from "../support/host.ts";
import { logged, untilLogged } from "../support/logged.ts";
import { minionSettings } from "../support/minion-identity.ts";
import { scratchFolder } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const PROJECT = join(import.meta.dir, "../..");

describeDaemons("brine restart, when another version is installed", () => {
  const master = brineMaster();
  const current = join(scratchFolder(), "current");
  let swarm: Swarm;

  /** Points the link at a new copy of Brine, with these files changed. */
  function install(changes: Record<string, (text: string) => string> = {}): void {
    const copy = scratchFolder();
    for (const name of ["src", "package.json"]) cpSync(join(PROJECT, name), join(copy, name), { recursive: true });
    symlinkSync(join(PROJECT, "node_modules"), join(copy, "node_modules"));
    for (const [name, change] of Object.entries(changes)) {
      writeFileSync(join(copy, name), change(readFileSync(join(copy, name), "utf8")));
    }
    symlinkSync(copy, `${current}.next`);
    renameSync(`${current}.next`, current);
  }

  async function expectRefusal(cause: string): Promise<void> {
    const starts = logged(master, "ready").length;
    expect(await master.brine("restart")).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
    expect(await call(master, swarm.ids, "test.ping")).toEqual({ "swarm-0": true });
    expect([logged(master, "ready").length, swarm.ledger.counts.signIns]).toEqual([starts, 1]);
    expect(readdirSync(join(master.cacheDir, "brine")).filter((name) => name.includes("rehearsal"))).toEqual([]);
  }

  async function start(): Promise<void> {
    const argv = [process.execPath, join(current, "src/main.ts"), "master", "-c", master.configDir, "-l", "info"];
    master.daemons = [new Daemon("master", argv, join(master.root, "master.log"))];
    await untilLogged(master, "ready");
  }

  beforeAll(async () => {
    install();
    await start();
    swarm = await Swarm.start({ port: master.retPort, minions: 1 });
    await untilStatus(master, "its subscriber", ({ stock_subscribers }) => stock_subscribers === 1);
  });
  afterAll(() => swarm.stop());

  test.each([
    ["a worker that cannot load", "src/store/sqlite/worker.ts", /^/, 'throw new Error("no worker");', "no worker"],
    ["a syntax error", "src/roles/master.ts", /^/, "let = = ;", "roles/master.ts:1: "],
    ["a program that does nothing", "src/main.ts", /.*/s, "", "it ended with 0 before it was ready"],
    ["an older store format", "src/store/sqlite/schema.ts", /STORE_FORMAT = .*/, "STORE_FORMAT = 1;", "a newer Brine"],
    ["an older handover", "src/flow/estate.ts", /ESTATE_VERSION = .*/, "ESTATE_VERSION = 0;", "reads up to 0"],
  ])("the old one goes on after %s", async (_name, file, pattern, replacement, cause) => {
    install({ [file]: (text) => text.replace(pattern, replacement) });
    await expectRefusal(cause);
  });

  test("the old one goes on after a setting that a daemon refuses, or a broken key", async () => {
    install();
    master.configure("master", { ext_pillar: [{ git: [] }] });
    await expectRefusal("ext_pillar");
    master.configure("master", { ext_pillar: undefined });
    const key = join(master.pkiDir, "master.pem");
    renameSync(key, `${key}.good`);
    writeFileSync(key, "not a key");
    await expectRefusal("is not an RSA private key");
    renameSync(`${key}.good`, key);
  });

  test("new code runs under the same pid, and the minion never notices", async () => {
    install({
      "package.json": (text) => text.replace(version, "99.0.0"),
      "src/roles/daemon.ts": (text) => text.replace('"ready"', '"ready, and new"'),
    });
    expect(await master.restartInPlace()).toMatchObject({ from: version, to: "99.0.0", closed: 0 });
    await untilLogged(master, "ready, and new");
    expect(await call(master, swarm.ids, "test.ping")).toEqual({ "swarm-0": true });
    expect([master.daemon.running, swarm.ledger.counts.signIns]).toEqual([true, 1]);
  });

  test("with two daemons in one folder, the role must be named", async () => {
    master.configure("minion", minionSettings("beside", master.retPort));
    const minion = new Daemon("minion", [...BRINE, "minion", "-c", master.configDir, "-l", "info"], `${current}.log`);
    await until("the minion", () => minion.log().includes('"ready"'));
    expect(await master.brine("restart")).toMatchObject({
      code: 64,
      stderr: expect.stringMatching(/master or minion/),
    });
    expect((await master.brine("restart", ["minion"])).stdout).toStartWith("Restarted the minion");
    expect(await minion.stop()).toBe(0);
  });

  test("SIGTERM during the rehearsal stops the daemon and its child", async () => {
    const mark = `${current}.pid`;
    const hang = `await Bun.write("${mark}", String(process.pid)); setInterval(() => {}, 1000);`;
    install({ "src/main.ts": () => hang });
    const restart = master.brine("restart");
    const child = await until("the rehearsal", () => existsSync(mark) && readFileSync(mark, "utf8"));
    expect(await master.daemon.stop()).toBe(0);
    expect(await restart).toMatchObject({ code: 1, stderr: expect.stringContaining("has ended without an answer") });
    await until("the child to end", () => !existsSync(`/proc/${child}/fd/0`));
  });

  test("SIGTERM during the handover makes it a clean stop", async () => {
    await master.stop();
    const signal = 'process.kill(process.pid, "SIGTERM"); this.restarting = true;';
    install({ "src/flow/life.ts": (text) => text.replace("this.restarting = true;", signal) });
    await start();
    expect(await master.brine("restart", ["master"])).toMatchObject({ code: 1 });
    expect(await master.daemon.exited).toBe(0);
    expect([logged(master, "ready").length, logged(master, "stopped").length]).toEqual([1, 1]);
    expect(existsSync(master.eventSocket)).toBe(false);
  });
});
