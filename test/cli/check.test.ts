import { expect, setDefaultTimeout, test } from "bun:test";
import { chmodSync, chownSync } from "node:fs";
import { join } from "node:path";
import type { Level } from "../../src/cli/check/finding.ts";
import { canSignIn } from "../../src/cli/check/minions.ts";
import { survey } from "../../src/cli/check/survey.ts";
import { lockKey } from "../../src/link/key-pair.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { fingerprint } from "../../src/wire/public-key.ts";
import { type ConfigFiles, folderWith } from "../config/folder.ts";
import { brineMaster } from "../support/brine-hosts.ts";
import { run } from "../support/command.ts";
import { BRINE } from "../support/host.ts";
import { newKeyPair } from "../support/minion-identity.ts";
import { brineAsNobody, canBecomeNobody, NEEDS_ROOT } from "../support/nobody.ts";
import { freePort, LOOPBACK } from "../support/ports.ts";
import { RawServer } from "../support/raw-socket.ts";

setDefaultTimeout(120_000);

const { privateKey, publicKey } = newKeyPair();
const [PUBLISH_PORT, RET_PORT] = [freePort(), freePort()];
const BASE = `root_dir: $DIR
pki_dir: pki
cachedir: cache
interface: ${LOOPBACK}
publish_port: ${PUBLISH_PORT}
ret_port: ${RET_PORT}
pillar_roots: {base: [$DIR/pillar]}
`;

function host(settings = "", files: ConfigFiles = {}): string {
  const dir = folderWith({ master: BASE, "master.d/site.conf": settings, "pki/master.pem": privateKey, ...files });
  for (const folder of ["", "master.d", "pki"]) chmodSync(join(dir, folder), 0o755);
  for (const file of ["master", "master.d/site.conf", "pki/master.pem"]) chmodSync(join(dir, file), 0o600);
  return dir;
}

const keys = (...ids: string[]): ConfigFiles => Object.fromEntries(ids.map((id) => [`pki/minions/${id}`, publicKey]));

/** Each finding as one line, with its items. */
async function found(dir: string, level: Level, topic?: string): Promise<string[]> {
  return (await survey(dir)).findings
    .filter((each) => each.level === level && each.topic === (topic ?? each.topic))
    .map(({ text, items }) =>
      [text, ...items.map(({ name, note }) => `[${name}: ${note}]`)].join(" ").replaceAll(`${dir}/`, ""),
    );
}

const holding = (...texts: string[]) => texts.map((text) => expect.stringContaining(text));

test("a plain master has nothing in its way", async () => {
  const dir = host();
  expect(await found(dir, "blocker")).toEqual([]);
  expect(await found(dir, "warning")).toEqual(holding("need Salt, and there is none"));
});

test("the command puts blockers first, gives each setting's place, and tells scripts", async () => {
  const dir = host("worker_threads: 20\nopen_mode: True\ngitfs_password: hunter2\ntiemout: 3\n");
  const { code, stdout } = await run([...BRINE, "check", "-c", dir]);
  expect(code).toBe(2);
  expect(stdout).toMatch(/^Checked .*\n\nBlocks a swap\n {2}Config +\S+site.conf:2: open_mode: not supported/);
  expect(stdout).toContain("Settings that are not Salt's\n  master.d/site.conf:4  tiemout  did you mean timeout?\n");
  expect(stdout).toContain("Settings without effect\n  master.d/site.conf:1  worker_threads  one process");
  expect(stdout).toContain("Settings handed to the bridge\n  master.d/site.conf:3  gitfs_password  an option");
  expect(stdout).toEndWith("Not ready for brine master: 1 blocker. 2 warnings to look at.\n");
  expect(stdout).not.toContain("hunter2");

  const json = JSON.parse((await run([...BRINE, "check", "-c", dir, "--json"])).stdout);
  expect(json).toMatchObject({ version: 1, ready: false, role: "master" });
  expect(json.settings).toContainEqual({
    setting: "ret_port",
    verdict: "honoured",
    why: "listening",
    file: `${dir}/master`,
    line: 6,
  });
  expect((await run([...BRINE, "check", "-c", join(dir, "nowhere")])).code).toBe(1);
});

test("a file that cannot be parsed blocks, and the host is not judged by defaults", async () => {
  const { ready, findings } = await survey(host("", { master: "ret_port: [" }));
  expect([ready, findings.map(({ topic }) => topic)]).toEqual([false, ["Config", "Host"]]);
});

test("a Salt that is needed must be there, and must load", async () => {
  expect(await found(host("ext_pillar: [{stack: /s}]"), "blocker")).toEqual(
    holding("ext_pillar: needs Salt", "need Salt"),
  );
  expect(await found(host("brine: {salt_python: /bin/false}"), "blocker")).toEqual(holding("cannot import Salt"));
});

test("a port that something else holds blocks", async () => {
  using server = new RawServer();
  expect(await found(host(`ret_port: ${server.port}`), "blocker")).toEqual(
    holding(`(pid ${process.pid}), which is not Salt`),
  );
  expect(await found(host(`ret_port: ${server.port}\ninterface: 127.0.0.2`), "blocker")).toEqual([]);
});

test("an interface that cannot be listened on blocks", async () => {
  expect(await found(host("interface: '::1%nowhere'"), "blocker")).toEqual(holding("no address of", "no address of"));
});

test.skipIf(!canBecomeNobody)(`a user who could not write Salt's folders is told so ${NEEDS_ROOT}`, async () => {
  const { code, stdout } = await brineAsNobody(brineMaster(), "check", []);
  expect([code, stdout]).toEqual([2, expect.stringContaining("This user cannot write where Brine must")]);
});

test("the limit on open files is held against the keys", async () => {
  const levelWith = async (count: number) => {
    const dir = host("", keys(...Array.from({ length: count }, (_, index) => `m${index}`)));
    const { stdout } = await run([
      "sh",
      "-c",
      'ulimit -n 300 && exec "$@"',
      "sh",
      ...BRINE,
      "check",
      "-c",
      dir,
      "--json",
    ]);
    return JSON.parse(stdout).findings.find(({ topic }: { topic: string }) => topic === "Capacity").level;
  };
  expect(await Promise.all([89, 100, 101].map(levelWith))).toEqual(["ok", "warning", "blocker"]);
  expect(await found(host("max_minions: 1", keys("a", "b")), "warning", "Capacity")).toEqual(
    holding("lets in 1 of the 2"),
  );
});

test("the master's key must be there if minions know it, and must open", async () => {
  const locked = { "pki/master.pem": lockKey(privateKey, "hunter2") };
  expect(await found(host("key_pass: hunter2", locked), "blocker")).toEqual([]);
  expect(await found(host("key_pass: wrong", locked), "blocker")).toEqual(holding("key_pass does not open it"));
  expect(await found(host("pki_dir: new"), "blocker")).toEqual([]);
  expect(await found(host("pki_dir: new", { "new/minions/web": publicKey }), "blocker")).toEqual(
    holding("minions would not trust"),
  );
});

test("a syndic's uplink is checked too", async () => {
  const syndic = (finger: string) =>
    host("syndic_master: top", {
      minion: `id: relay\nroot_dir: $DIR\npki_dir: up\nrecon_max: 1\nsyndic_finger: '${finger}'`,
      "up/minion.pem": privateKey,
      "up/syndic_master.pub": publicKey,
    });
  const { role, ready, settings } = await survey(syndic(fingerprint(publicKey, "sha256")));
  expect([role, ready]).toEqual(["syndic", true]);
  const ofMinion = settings.filter(({ file }) => file.endsWith("/minion")).map(({ setting }) => setting);
  expect(ofMinion).toEqual(["id", "root_dir", "pki_dir", "syndic_finger"]);
  expect(await found(syndic("aa:bb"), "blocker")).toEqual(holding("syndic_finger is not"));
});

test("keys and config that others can get at are listed", async () => {
  const dir = host("timeout: 1");
  chmodSync(join(dir, "pki/master.pem"), 0o640);
  chmodSync(join(dir, "pki"), 0o777);
  chmodSync(join(dir, "master.d/site.conf"), 0o664);
  expect(await found(dir, "warning", "Permissions")).toEqual(
    holding("[pki/master.pem: mode 0640]", "[pki: mode 0777] [master.d/site.conf: mode 0664]"),
  );
  expect(await found(host("user: nobody"), "warning", "Permissions")).toEqual(holding("as nobody"));
});

test.skipIf(process.getuid?.() !== 0)("so is a stranger's config (needs root)", async () => {
  const dir = host();
  chownSync(join(dir, "master"), 54_321, -1);
  expect(await found(dir, "warning", "Permissions")).toEqual(holding("[master: belongs to uid 54321]"));
});

test("relays are the accepted keys that Salt marked or the config names", async () => {
  const files = { ...keys("east", "named", "web"), "cache/syndics/east": "", "cache/syndics/gone": "" };
  const named = "order_masters: True\nbrine: {relays: {named: ['*']}}";
  expect(await found(host(named, files), "ok", "Relays")).toEqual(
    holding("[east: marked by Salt as a syndic] [named: named in brine.relays]"),
  );
  const hasRun = host(named, { ...files, "cache/brine/store.db": "" });
  expect(await found(hasRun, "blocker")).toEqual(holding("--approve-relay ID. [east: ]"));
  expect(await found(host("order_masters: True"), "warning", "Relays")).toEqual(holding("no key would count"));
});

test("minions that are too old are found in either layout of Salt's cache", async () => {
  const dir = host("", {
    ...keys("old", "older", "new", "silent", "torn"),
    "cache/grains/old.p": pack({ saltversion: "3007.3" }),
    "cache/minions/older/data.p": pack({ grains: { saltversion: "2019.2.8" }, pillar: {} }),
    "cache/grains/new.p": pack({ saltversion: "3006.12" }),
    "cache/grains/torn.p": Uint8Array.of(0x81),
  });
  expect(await found(dir, "blocker")).toEqual(holding("[old: 3007.3] [older: 2019.2.8]"));
  expect(await found(dir, "warning", "Minions")).toEqual(
    holding("[silent: no cached grains] [torn: its cached grains cannot"),
  );
});

test("a relay lists the events that it would keep, beside the reactions that may want them", async () => {
  const relay = (settings: string) =>
    host(`syndic_master: top\n${settings}`, {
      minion: "id: relay\nroot_dir: $DIR",
      "map.yaml": "- salt/beacon/*/load/: [r.sls]",
    });
  const rules = "brine: {forward_events: {allow: [salt/auth], deny: ['salt/beacon/*']}}";
  const [listed] = await found(relay(rules), "ok", "Events");
  for (const item of ["[minion_start: quiet]", "[salt/beacon/*: denied]", "[salt/key: only for its own master]"]) {
    expect(listed).toContain(item);
  }
  expect(listed).not.toContain("salt/auth");
  expect(await found(relay(`${rules}\nreactor: $DIR/map.yaml`), "warning", "Events")).toEqual(
    holding("[salt/beacon/*: denied; the reactor here has salt/beacon/*/load/]"),
  );
});

test("a top lists only what its own reactions would miss", async () => {
  const top = (tag: string) => host(`order_masters: True\nreactor: [{'${tag}': [r.sls]}]`);
  expect(await found(top("salt/minion/*/start"), "warning", "Events")).toEqual([]);
  expect(await found(top("syndic/*/salt/auth"), "warning", "Events")).toEqual([
    expect.stringMatching(/allow\. \[salt\/auth: quiet; the reactor here has syndic\/\*\/salt\/auth\]$/),
  ]);
});

test("what a daemon would refuse only as it starts its services blocks too", async () => {
  const scheduled = (job: string) => found(host(`schedule: {nightly: {${job}}}`), "blocker");
  expect(await scheduled("function: manage.up, seconds: 60")).toEqual([]);
  expect(await scheduled("function: state.orchestrate, seconds: 60")).toEqual(
    holding('nightly: the runner "state.orchestrate" needs'),
  );
  expect(await scheduled("function: manage.up, cron: 0 0 L * *")).toEqual(holding("need Salt on this host"));
  expect(await scheduled("function: manage.up, seconds: 60, args: 5")).toEqual(holding("schedule.nightly: args"));
  expect(await found(host("fileserver_backend: [roots, upstream]"), "blocker")).toEqual(
    holding("needs a master above"),
  );
});

test("a pattern that would stop the daemon blocks a swap", async () => {
  expect(await found(host("peer: {'*': [test.ping]}"), "blocker")).toEqual(holding("is not a regular expression"));
});

test("a setting that Brine would start without is listed, with what happens", async () => {
  expect(await found(host("cache: redis"), "warning", "Config")).toEqual(holding("[cache: minions' data goes to"));
});

test("which releases speak protocol version 3", () => {
  const releases = ["3005.5", "3006", "3006.11", "3006.12", "3007.3", "3007.4+7.gabc", "3008.0rc1", "3009", "unknown"];
  expect(releases.map(canSignIn)).toEqual([false, false, false, true, false, true, true, true, undefined]);
});
