/** A real daemon, asked by simulated minions. */
import { beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PillarClient } from "../../bench/swarm/pillar-client.ts";
import { bridgeStatus, withBridge } from "../support/bridge.ts";
import { brineMaster } from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { untilWarned } from "../support/control.ts";
import { gitAndGpgEnv } from "../support/extras.ts";
import { Repository } from "../support/git.ts";
import { untilLogged } from "../support/logged.ts";
import { MasterHost } from "../support/master-host.ts";
import { LOOPBACK } from "../support/ports.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { describeDaemons, describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";

const TOP = "{{ saltenv }}:\n  '*': [a]\n";
const GRAINS = { grains: { os: "Debian" } };

const signIn = ({ retPort: port, transport }: MasterHost, id: string, key = 0) =>
  PillarClient.signIn({ address: { host: LOOPBACK, port }, transport }, id, key);
const setValue = (master: MasterHost, value: unknown) =>
  writeFiles(master.pillarRoot, { "top.sls": TOP, "a.sls": `a: ${value}` });
const cached = async (master: MasterHost, kind: string, id: string) =>
  printedJson(await master.runner([`cache.${kind}`, id, "--out=json"]))[id];

describeDaemons("a master with pillar", () => {
  const master = brineMaster();
  beforeAll(() => master.start());

  test("it notices a first top file, and goes by the session's id", async () => {
    const web = await signIn(master, "web");
    expect(await web.ask(GRAINS)).toEqual({});
    expect(await web.request({ cmd: "_master_tops", opts: {} })).toEqual({});
    setValue(master, "{{ grains.id }} {{ opts.id }}");
    expect(await web.ask({ grains: { id: "db" } })).toEqual({ a: "web web" });
  });

  test("neither a failure nor an override changes the pillar that targets go by", async () => {
    const db = await signIn(master, "db");
    setValue(master, "good");
    await db.ask(GRAINS);
    expect(await db.ask({ ...GRAINS, pillar_override: { a: "claimed" } })).toEqual({ a: "claimed" });
    setValue(master, "{{ salt['cmd.run']('true') }}");
    expect(await db.ask({ grains: { os: "Rocky" } })).toEqual({ _errors: [expect.stringContaining("a.sls, line 1")] });
    expect((await untilLogged(master, "a pillar has errors")).cause).toMatch(/a\.sls, line 1: .*cmd\.run/);
    expect(await cached(master, "pillar", "db")).toEqual({ a: "good" });
    expect(await cached(master, "grains", "db")).toMatchObject({ os: "Rocky" });
  });
});

describeDaemons("pillar_cache", () => {
  test.each(["disk", "memory"])("on %s", async (backend) => {
    const master = brineMaster({ pillar_cache: true, pillar_cache_backend: backend });
    master.configure("master", { pillar_roots: { __env__: [master.pillarRoot] } });
    await master.start();
    const [web, db] = [await signIn(master, "web"), await signIn(master, "db")];
    setValue(master, "{{ broken }}");
    expect(await web.ask()).toHaveProperty("_errors");
    setValue(master, 1);
    expect(await web.ask()).toEqual({ a: 1 });
    setValue(master, 2);
    expect([await web.ask(), await db.ask(), await web.ask({ pillarenv: "dev" })]).toEqual([
      { a: 1 },
      { a: 2 },
      { a: 2 },
    ]);
    expect(await web.ask({ pillar_override: { b: 1 } })).toEqual({ a: 2, b: 1 });
    expect(await web.ask()).toEqual({ a: 1 });
    setValue(master, 3);
    expect([await web.ask({ clean_cache: true }), await web.ask({ pillarenv: "dev" })]).toEqual([{ a: 3 }, { a: 3 }]);

    setValue(master, 4);
    succeeded(await master.runner(["pillar.clear_pillar_cache", "d*"]));
    expect([await web.ask(), await db.ask()]).toEqual([{ a: 3 }, { a: 4 }]);

    setValue(master, 5);
    await master.restart();
    expect(await web.ask()).toEqual({ a: backend === "disk" ? 3 : 5 });

    setValue(master, 6);
    succeeded(await master.key(["-y", "-d", "web"]));
    expect(await (await signIn(master, "web", 1)).ask()).toEqual({ a: 6 });
    await master.stop();
  });

  test("an entry lasts for pillar_cache_ttl", async () => {
    const master = await brineMaster({ pillar_cache: true, pillar_cache_ttl: 0.3 }).start();
    const web = await signIn(master, "web");
    setValue(master, 1);
    expect(await web.ask()).toEqual({ a: 1 });
    setValue(master, 2);
    await until("the entry to expire", async () => (await web.ask()).a === 2);
  });
});

/** It waits for as long as a file named after the minion exists, and says in another that it does. */
const WAITING = `
import os, time
def ext_pillar(minion_id, pillar, folder):
    while os.path.exists(f"{folder}/{minion_id}"):
        with open(f"{folder}/draft{os.getpid()}", "w") as file:
            file.write(str(os.getpid()))
        os.rename(file.name, f"{folder}/{minion_id}.pid")
        time.sleep(0.05)
    return {"waited": minion_id}
`;
const TOPS = `
def top(opts, grains):
    return {"base": [opts["id"], grains["id"], grains["role"]]}
`;

await describeWithSalt("a master with external pillar", ["3008.4"], () => {
  const folder = scratchFolder();
  let master: MasterHost;
  let repository: Repository;
  beforeAll(async () => {
    writeFiles(folder, { "pillar/waiting.py": WAITING, "tops/site.py": TOPS });
    repository = await Repository.with({ "top.sls": TOP, "a.sls": "git: {{ grains.id }} 1" });
    const settings = withBridge("3008.4", {
      module_dirs: [folder],
      ext_pillar: [{ waiting: folder }, { git: [`master ${repository.url}`] }],
      git_pillar_provider: "gitpython",
      git_pillar_update_interval: 2,
      master_tops: { site: true },
      brine: { memory: "16MiB", bridge_workers: 2 },
    });
    master = new MasterHost({ software: "brine", settings, env: await gitAndGpgEnv() });
    setValue(master, 1);
    await master.start();
  });

  test("git_pillar is fetched before the first answer, and again later", async () => {
    const [web, db] = [await signIn(master, "web"), await signIn(master, "db")];
    expect(await web.ask(GRAINS)).toEqual({ a: 1, waited: "web", git: "web 1" });
    await repository.commit({ "a.sls": "git: {{ grains.id }} 2" });
    await until("the new commit", async () => (await db.ask(GRAINS)).git === "db 2");
  });

  test("master_tops goes by the session's id, and a module that fails leaves no answer", async () => {
    const web = await signIn(master, "web");
    const opts = { id: "db", grains: { id: "db", role: "front" } };
    for (const cmd of ["_master_tops", "_ext_nodes"]) {
      expect(await web.request({ cmd, opts })).toEqual({ base: ["web", "web", "front"] });
    }
    const failing = web.request({ cmd: "_master_tops", opts: {} }).catch(() => "no reply");
    await untilWarned(master, "left requests unanswered, so that their senders try again");
    expect(Bun.peek.status(failing)).toBe("pending");
  });

  test("a worker that is killed costs the minion only time", async () => {
    writeFiles(folder, { held: "" });
    const asking = (await signIn(master, "held")).ask(GRAINS);
    await until("the worker to be at work", () => existsSync(join(folder, "held.pid")));
    const pid = Number(readFileSync(join(folder, "held.pid"), "utf8"));
    expect((await bridgeStatus(master)).workers).toContain(pid);
    process.kill(pid, "SIGKILL");
    rmSync(join(folder, "held"));
    expect(await asking).toMatchObject({ a: 1, waited: "held" });
  });

  test("more waiting pillars than memory allows hold up no return", async () => {
    writeFiles(folder, { flood: "" });
    const flood = await signIn(master, "flood");
    const large = { grains: { ...GRAINS.grains, padding: "x".repeat(100_000) } };
    const asking = Array.from({ length: 20 }, () => flood.ask(large).catch(() => undefined));
    await untilWarned(master, "left requests for pillar or files unanswered, because too many are waiting");
    await flood.request({ cmd: "_return", jid: "req", fun: "test.ping", return: true });
    rmSync(join(folder, "flood"));
    expect(await Promise.race(asking)).toMatchObject({ waited: "flood" });
  });
});
