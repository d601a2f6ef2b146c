import { beforeAll, expect, test } from "bun:test";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Report } from "../../src/cli/check/report.ts";
import { brineRelay } from "../support/brine-hosts.ts";
import { run, succeeded } from "../support/command.ts";
import { call, untilStatus } from "../support/control.ts";
import { BRINE } from "../support/host.ts";
import { logged } from "../support/logged.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { writeFiles } from "../support/scratch.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

const RELEASE = "3008.4";
const env = {
  MASTER_PASSPHRASE: "open sesame",
  PATH: `${join(stockProgram(RELEASE, "salt-call"), "..")}:${process.env.PATH}`,
  BRINE_FIND_SALT: "1",
};

/** Every path with its mode, owner, time and bytes. */
function snapshot(root: string): string[] {
  return readdirSync(root, { recursive: true, encoding: "utf8" })
    .sort()
    .map((name) => {
      const stat = lstatSync(join(root, name));
      const bytes = stat.isFile() ? Bun.hash(readFileSync(join(root, name))) : "";
      return [name, stat.mode, stat.uid, stat.mtimeMs, bytes].join();
    });
}

await describeWithSalt("a swap of a stock top with an old-fashioned config", [RELEASE], () => {
  const settings = {
    ...TOP_SETTINGS,
    osenv: { driver: "env" },
    key_pass: "sdb://osenv/MASTER_PASSPHRASE",
    gitfs_password: "hunter2",
    keep_jobs: 2,
    request_server_ttl: 3600,
    max_minions: 2,
  };
  const top = new MasterHost({ software: RELEASE, id: "top", env, settings });
  const minion = new MinionHost({ software: RELEASE, id: "web", master: top });
  const relay = brineRelay("relay", top);
  const check = (...flags: string[]) => run([...BRINE, "check", "-c", top.configDir, ...flags], { env });

  beforeAll(async () => {
    writeFiles(top.pillarRoot, { "top.sls": "#!yaml\nbase: {'*': [db]}", "db.sls": "#!yaml\npassword: hunter3" });
    await top.start();
    await minion.start();
  });

  test("syndic_finger is the fingerprint that Salt's own syndic would check", async () => {
    const script = "import sys, salt.utils.crypt as crypt; print(crypt.pem_finger(sys.argv[1]), end='')";
    const argv = [stockProgram(RELEASE, "python"), "-c", script, join(top.pkiDir, "master.pub")];
    const { stdout: finger } = succeeded(await run(argv));
    relay.configure("minion", { syndic_finger: finger.replace(/^./, (digit) => (digit === "0" ? "1" : "0")) });
    await relay.launch();
    await until("the relay to distrust the top", () => relay.log().includes(`fingerprint ${finger}, which is not`));
    await relay.stop();
    relay.configure("minion", { syndic_finger: finger });
    await relay.start();
    succeeded(await top.stock(RELEASE, "salt", ["web", "test.ping"], { env }));
  });

  test("brine check, beside the running Salt, finds nothing in the way and shows no secret", async () => {
    const outcome = succeeded(await check("--json"));
    const report: Report = JSON.parse(outcome.stdout);
    const said = report.findings.map(({ text }) => text).join("\n");
    expect(said).toContain(`The bridge would use Salt ${RELEASE}`);
    for (const port of [top.publishPort, top.retPort]) expect(said).toContain(`${port} is held by Salt`);
    expect(said).toContain("master.pem can be used");
    expect(said).toContain("1 of 2 accepted keys known to be new enough");
    for (const secret of [env.MASTER_PASSPHRASE, settings.gitfs_password]) expect(outcome.stdout).not.toContain(secret);
  });

  test("it changes nothing, even as it has Salt render pillar", async () => {
    await top.stop();
    const before = snapshot(top.root);
    const { stdout } = succeeded(await check("--pillar"));
    expect(stdout).toContain(`ret_port ${top.retPort} is free`);
    expect(stdout).toContain("1 of 1 pillar rendered both ways agree");
    expect(stdout).not.toContain("hunter3");
    expect(snapshot(top.root)).toEqual(before);
  });

  test("a pillar that differs blocks the swap, and is named by its keys alone", async () => {
    top.configure("master", { ext_pillar: [{ cmd_yaml: "date '+db: {token: hunter4-%N}'" }] });
    const { code, stdout } = await check("--pillar");
    top.configure("master", { ext_pillar: undefined });
    expect(code).toBe(2);
    expect(stdout).toMatch(/Blocks a swap\n +Pillar +The pillar of 1 minion would differ.*\n +web +db:token \(value\)/);
    expect(stdout).not.toContain("hunter");
  });

  test("and Brine then starts on that config, with a name for its interface", async () => {
    top.configure("master", { interface: "localhost" });
    await top.start("brine");
    await minion.restart();
    await untilStatus(top, "its minion", ({ stock_subscribers }) => stock_subscribers > 0);
    expect(await call(top, ["web"], "test.ping")).toEqual({ web: true });
    expect(logged(top, "no effect").map(({ setting }) => setting)).toEqual(["worker_threads"]);
    expect(top.log()).not.toContain(env.MASTER_PASSPHRASE);
    expect(succeeded(await check()).stdout).toContain(`${top.retPort} is held by Brine`);
  });
});
