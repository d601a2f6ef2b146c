import { expect, test } from "bun:test";
import type { Mistake } from "../../src/config/config-error.ts";
import { readWithIncludes } from "../../src/config/includes.ts";
import { loadMaster, loadMasterForTools, loadMinion, loadSyndic } from "../../src/config/load.ts";
import { Reader } from "../../src/config/reader.ts";
import { judgeMinionUser } from "../../src/config/user.ts";
import { folderWith, mistakesIn } from "./folder.ts";

const LOADERS = { master: loadMaster, minion: loadMinion };

test.each([
  ["master", "require_minion_sign_messages", "True"],
  ["master", "minimum_auth_version", "0"],
  ["master", "ssl", "{keyfile: /k}"],
  ["minion", "master_type", "failover"],
  ["minion", "verify_master_pubkey_sign", "True"],
  ["minion", "disable_modules", "[cmd]"],
  ["minion", "schedule", "{nightly: {function: state.apply}}"],
  ["minion", "pub_ret", "False"],
] as const)("a %s refuses %s: %s", (role, setting, value) => {
  expect(mistakesIn(LOADERS[role], { [role]: `\n${setting}: ${value}` })).toEqual([
    expect.stringContaining(`${role}:2: ${setting}: not supported: `),
  ]);
});

test.each([
  ["eauth_acl_module", "django"],
  ["ext_pillar", "[{cmd_yaml: cat /x}]"],
  ["fileserver_backend", "[roots, gitfs]"],
  ["master_job_cache", "pgjsonb"],
  ["engines", "[test]"],
])("%s: %s stops a master that has no Salt, and no other", (setting, value) => {
  const master = `${setting}: ${value}\ngitfs_base: main\nmysql.host: db\n`;
  expect(mistakesIn(loadMaster, { master })).toEqual([
    `master:1: ${setting}: needs Salt on this host, and there is none: put salt-call on PATH, or set brine.salt_python`,
  ]);
  const withSalt = folderWith({ master: `${master}brine: {salt_python: $DIR/python}`, python: "" });
  expect(loadMaster(withSalt).ignored).toEqual([]);
});

test("a minion in a blackout is refused", () => {
  expect(mistakesIn(loadMinion, { grains: "minion_blackout: True" })).toEqual([
    "grains:1: minion_blackout: not supported: jobs would run during the blackout",
  ]);
});

test("a setting that is empty or restates Salt's default draws no remark", () => {
  const master = "publisher_acl: {}\next_pillar:\nopen_mode: False\nfileserver_backend: [roots]\nworker_threads: 5";
  expect(loadMaster(folderWith({ master })).ignored).toEqual([]);
});

test("a harmless setting without effect is named, with its place", () => {
  const dir = folderWith({ master: "timeout: 9\nworker_threads: 20", "master.d/a.conf": "tiemout: 9" });
  expect(loadMaster(dir).ignored).toEqual([
    { setting: "worker_threads", file: `${dir}/master`, line: 2 },
    { setting: "tiemout", file: `${dir}/master.d/a.conf`, line: 1 },
  ]);
});

test("returner_dirs draws no remark, since stock tools need it for Brine's job cache", () => {
  const master = "returner_dirs: [/opt/returners]\nmaster_job_cache: brine";
  expect(loadMaster(folderWith({ master })).ignored).toEqual([]);
});

test("the schedule that a stock minion saves for itself does not stop a swap", () => {
  const saved = "schedule:\n  __mine_interval: {enabled: true, function: mine.update,\n    minutes: 60}\n";
  expect(mistakesIn(loadMinion, { "minion.d/_schedule.conf": saved })).toEqual([]);
});

test("a syndic judges only what the minion's file says about the uplink", () => {
  const master = "syndic_master: top";
  expect(loadSyndic(folderWith({ master, minion: "beacons: {load: []}\nrecon_max: 1" })).ignored).toEqual([]);
  expect(mistakesIn(loadSyndic, { master, minion: "minion_sign_messages: True" })).toEqual([
    expect.stringContaining("minion:1: minion_sign_messages: not supported"),
  ]);
});

test("tools work beside a stock master whose config Brine would refuse", () => {
  expect(loadMasterForTools(folderWith({ master: "open_mode: True\nret_port: 5506" })).ret_port).toBe(5506);
});

test.each([
  ["root", 0, { named: 1, refused: 1 }],
  ["salt", 500, { named: 0, refused: 0 }],
  ["fred", 501, { named: 1, refused: 0 }],
])("a minion with user: salt, started by %s", (username, uid, verdict) => {
  const file = `${folderWith({ minion: "user: salt" })}/minion`;
  const mistakes: Mistake[] = [];
  const ignored = judgeMinionUser(new Reader(file, readWithIncludes(file, []), mistakes), "salt", { uid, username });
  expect({ named: ignored.length, refused: mistakes.length }).toEqual(verdict);
});
