// Stock minions run a site under a stock master, and then new ones run it under a Brine relay of that master.
import { beforeAll, expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { SealedClient } from "../../bench/swarm/sealed-client.ts";
import { bridgeStatus, withBridge } from "../support/bridge.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { call } from "../support/control.ts";
import { gitAndGpgEnv } from "../support/extras.ts";
import { Repository } from "../support/git.ts";
import { Keyring } from "../support/gpg.ts";
import type { Settings } from "../support/host.ts";
import { untilAnswering } from "../support/jobs.ts";
import { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { RelayHost } from "../support/relay-host.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { matrix, startAll } from "./fleet.ts";

const ORACLE: Release = "3008.4";
const READ_THROUGH = { fileserver_backend: ["roots", "upstream"] };

const STATES = {
  "top.sls": "base:\n  'role:web':\n    - match: pillar\n    - web\n",
  "_modules/site.py": "def greet():\n    return 'hello, ' + __pillar__['role']\n",
  "web/map.jinja": "{% set web = salt['pillar.get']('web', {'port': 1, 'user': 'www'}, merge=True) %}",
  "web/site.conf": "{{ web | json }} {{ pillar['secret'] }} {{ salt['site.greet']() }}\n",
  "web/files/index.html": "index",
  "web/files/deep/naïve name": "grüße\r\n",
  "web/init.sls": `{% from "web/map.jinja" import web %}
{{ grains.home }}/site.conf:
  file.managed: [source: salt://web/site.conf, template: jinja, makedirs: True, context: {web: {{ web | json }} }]
{{ grains.home }}/www:
  file.recurse: [source: salt://web/files, clean: True]
`,
  "gated.sls": `gate:
  cmd.run: [name: "touch waiting; until test -e go; do sleep 0.1; done", cwd: {{ grains.home }}]
{{ grains.home }}/www:
  file.recurse: [source: "salt://web/files?saltenv=copy", clean: True]
`,
};

const PILLAR = {
  "top.sls": "base:\n  '*': [web, secret]\n",
  "web.sls": "role: web\nweb:\n  port: {{ 8000 + 80 }}\n  name: {{ grains['id'] }}\n",
  "secret.sls": "secret: plain\n",
};

const homeOf = (minion: MinionHost): string => join(minion.root, "home");

function contentsOf(folder: string): Record<string, string> {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [path.slice(folder.length + 1), readFileSync(path, "utf8")]));
}

async function startMinions(master: MasterHost, releases: readonly Release[]): Promise<MinionHost[]> {
  const minions = releases.map((software) => new MinionHost({ id: `minion-${software}`, software, master }));
  for (const minion of minions) {
    const mine_functions = { "site.greet": [] };
    minion.configure("minion", { grains: { home: homeOf(minion) }, mine_functions });
  }
  await startAll(minions);
  await untilAnswering(master, minions);
  return minions;
}

/** All that the minions report and write, less times and their own folders. */
async function runSite(master: MasterHost, minions: MinionHost[]): Promise<Record<string, unknown>> {
  const job = async (...args: string[]) =>
    printedJson(succeeded(await master.exec(["--out=json", "-t", "200", "minion-*", ...args])));
  const results = {
    synced: await job("saltutil.sync_all", "refresh=False"),
    highstate: await job("state.apply"),
    updated: await job("mine.update"),
    mine: await job("mine.get", "minion-*", "site.greet"),
    pushed: await job("cp.push", import.meta.path, "upload_path=/pushed"),
    copies: minions.map(({ id }) => contentsOf(join(master.cacheDir, "minions", id, "files"))),
    written: minions.map((minion) => contentsOf(homeOf(minion))),
  };
  const text = JSON.stringify(results, (key, value) => (["start_time", "duration"].includes(key) ? undefined : value));
  return JSON.parse(minions.reduce((rest, { root }) => rest.replaceAll(root, ""), text));
}

async function underStock(top: MasterHost, releases: readonly Release[], secret: string) {
  const minions = await startMinions(top, releases);
  const results = await runSite(top, minions);
  await Promise.all(minions.map((minion) => minion.stop()));
  for (const { id } of minions) {
    expect(results).toMatchObject({
      synced: { [id]: { modules: ["modules.site"] } },
      mine: { [id]: { [id]: "hello, web" } },
      pushed: { [id]: true },
    });
  }
  const written = { "site.conf": expect.stringContaining(`${secret} hello, web`), "www/index.html": "index" };
  expect(results.written).toMatchObject(minions.map(() => written));
  return results;
}

await describeWithSalt("a site whose files come from the top", RELEASES, () => {
  test("stock minions get what they get under stock, which passes over the name upstream", async () => {
    const releases = matrix<Release>({ full: [...RELEASES], covering: ["3006.29", ORACLE] });
    const pillar = scratchFolder();
    writeFiles(pillar, PILLAR);
    const settings = { ...READ_THROUGH, pillar_roots: { base: [pillar] }, file_recv: true };
    const top = new MasterHost({ software: ORACLE, settings });
    writeFiles(top.fileRoot, STATES);
    const expected = await underStock(await top.start(), releases, "plain");
    const relay = await new RelayHost({ software: "brine", master: top, settings }).start();
    expect(await runSite(relay, await startMinions(relay, releases))).toEqual(expected);
  });
});

for (const software of matrix<Release>({ full: [...RELEASES], covering: ["3006.29"] })) {
  await describeWithSalt(`a relay below Salt ${software} on TCP`, [software], () => {
    test("reads through, and goes on when that has stopped", async () => {
      const top = new MasterHost({ software, transport: "tcp", settings: { ...READ_THROUGH, file_buffer_size: 16 } });
      writeFiles(top.fileRoot, STATES);
      const relay = new RelayHost({ software: "brine", master: await top.start(), settings: READ_THROUGH });
      const minion = await SealedClient.signIn(await relay.start(), "web1");
      const look = async () => [
        await minion.ask("_file_list"),
        await minion.download("top.sls"),
        await minion.download("no"),
      ];
      const expected = [Object.keys(STATES).sort(), STATES["top.sls"], undefined];
      expect(await look()).toEqual(expected);
      await top.stop();
      expect(await look()).toEqual(expected);
    });
  });
}

await describeWithSalt("a site with gitfs, git_pillar and gpg", RELEASES, () => {
  const releases = matrix<Release>({ full: [...RELEASES], covering: ["3007.16"] });
  let expected: Record<string, unknown>;
  let readThrough: string | undefined;
  let relay: RelayHost;
  let minions: MinionHost[];

  beforeAll(async () => {
    const [env, keyring, states] = await Promise.all([gitAndGpgEnv(), Keyring.create(), Repository.with(STATES)]);
    await states.git("branch", "copy");
    const secret = `#!yaml|gpg\nsecret: ${JSON.stringify(await keyring.encrypt("s3cret"))}\n`;
    const pillar = await Repository.with({ ...PILLAR, "secret.sls": secret });
    const settings: Settings = {
      fileserver_backend: ["gitfs"],
      gitfs_remotes: [states.url],
      ext_pillar: [{ git: [`master ${pillar.url}`] }],
      gitfs_provider: "gitpython",
      git_pillar_provider: "gitpython",
      gitfs_update_interval: 3600,
      git_pillar_update_interval: 3600,
      top_file_merging_strategy: "same",
      state_top_saltenv: "base",
      gpg_keydir: keyring.folder,
      file_recv: true,
    };
    const top = new MasterHost({ software: ORACLE, settings, env });
    // Until its first fetch, stock serves nothing.
    mkdirSync(join(top.cacheDir, "proc"), { recursive: true });
    for (const fun of ["fileserver.update", "git_pillar.update"]) succeeded(await top.runner([fun], { env }));
    expected = await underStock(await top.start(), releases, "s3cret");
    const reader = await new RelayHost({
      software: "brine",
      id: "reader",
      master: top,
      settings: READ_THROUGH,
    }).start();
    readThrough = await (await SealedClient.signIn(reader, "web1")).download("web/files/deep/naïve name", "copy");
    await Promise.all([reader.stop(), top.stop()]);
    relay = await new RelayHost({
      software: "brine",
      master: top,
      settings: withBridge(ORACLE, { ...settings, brine: { bridge_workers: 1 } }),
      env,
    }).launch();
    minions = await startMinions(relay, releases);
  });

  test("stock minions get what they get under stock", async () => {
    expect(await runSite(relay, minions)).toEqual(expected);
  });

  test("a relay reads through to stock's gitfs", () => {
    expect(readThrough).toBe(STATES["web/files/deep/naïve name"]);
  });

  test("a worker that is killed during file.recurse with clean costs no file", async () => {
    const [minion] = minions as [MinionHost];
    const [home, www] = [homeOf(minion), join(homeOf(minion), "www")];
    const before = contentsOf(www);
    writeFiles(www, { stray: "" });
    const applied = call(relay, [minion.id], "state.apply", ["gated"]);
    await until("the state to reach its gate", () => existsSync(join(home, "waiting")));
    // Nobody has listed this environment yet, so there is no earlier answer to fall back on.
    const { workers } = await bridgeStatus(relay);
    for (const pid of workers) process.kill(pid, "SIGSTOP");
    writeFiles(home, { go: "" });
    await until("a worker to be asked", async () => (await bridgeStatus(relay)).busy > 0);
    for (const pid of workers) process.kill(pid, "SIGKILL");
    const states = Object.values((await applied)[minion.id] as object);
    expect(states).toMatchObject([{ result: true }, { result: true, changes: { removed: [join(www, "stray")] } }]);
    expect(contentsOf(www)).toEqual(before);
    expect((await bridgeStatus(relay)).workers_lost).toBeGreaterThan(0);
  });
});
