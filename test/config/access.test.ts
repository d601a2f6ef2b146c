import { expect, test } from "bun:test";
import { loadMaster, loadMasterForTools, loadSyndic } from "../../src/config/load.ts";
import { folderWith, mistakesIn } from "./folder.ts";

const acl = (rules: string): string => `publisher_acl:\n  fred:\n${rules.replaceAll(/^/gm, "    ")}`;
const file = (options: string): string => `external_auth:\n  file:\n${options.replaceAll(/^/gm, "    ")}`;

// biome-ignore format: a table
test.each([
  [acl("test.ping"), "2: publisher_acl.fred: expected a list of rules"],
  [acl("- test.ping\n- '*'"), "4: publisher_acl.fred: nothing to repeat"],
  [acl("- web*: [test.ping]\n  db*: [test.ping]"), "3: publisher_acl.fred: expected a function, or one target"],
  [acl("- web*:\n  - test.ping\n  - 5"), "5: publisher_acl.fred: expected a function"],
  [acl("- web*:\n  - cmd.run:\n      arg: [ls]"), "5: publisher_acl.fred: expected args or kwargs, but found arg"],
  [acl("- web*:\n  - cmd.run:\n      args: ls"), "5: publisher_acl.fred: expected a list of regular expressions"],
  [acl("- web*:\n  - cmd.run:\n      kwargs:\n        bg: False"), "6: publisher_acl.fred: expected a regular expression"],
  [acl("- test.ping\n- web* and: [test.ping]"), "4: publisher_acl.fred: "],
  [acl("- N@webs: [test.ping]"), '3: publisher_acl.fred: the nodegroup "webs"'],
  [acl("- '@runner':\n  - jobs.active: {args: [x]}"), "4: publisher_acl.fred: not supported: the arguments"],
  ["publisher_acl: [fred]", "1: publisher_acl: expected a mapping"],
  ["publisher_acl_blacklist:\n  module: [cmd.*]", "2: publisher_acl_blacklist.module: no such setting; did you mean modules?"],
  ["publisher_acl_blacklist:\n  users: ['(?>root)']", "2: publisher_acl_blacklist.users: Brine cannot match"],
  ["external_auth:\n  sharedsecret:\n    fred: ['.*']", "2: external_auth.sharedsecret: the setting sharedsecret is missing"],
  [file("fred: ['.*']"), "2: external_auth.file: ^filename is missing"],
  [file("^filename: users"), "3: external_auth.file.^filename: expected an absolute path"],
  [file("^filename: /u\n^hashtype: crc"), "4: external_auth.file.^hashtype: expected plaintext, md5, sha256 or sha512"],
  [file("^filename: /u\n^hash_type: md5"), "4: external_auth.file.^hash_type: no such option"],
  [file("^filename: /u\n^filetype: htdigest"), "4: external_auth.file.^filetype: htdigest needs ^realm"],
  [file("^filename: /u\n^username_field: 2"), "4: external_auth.file.^username_field: each user's name would be"],
])("%j is refused at its line", (master, mistake) => {
  expect(mistakesIn(loadMaster, { master })).toEqual([expect.stringContaining(`master:${mistake}`)]);
});

test("a syndic reads its rules too, from every file", () => {
  const nodegroups = "syndic_master: top\nnodegroups: {webs: web*}";
  const dir = folderWith({ master: nodegroups, "master.d/acl.conf": acl("- N@webs: test.ping\n- '@jobs'") });
  const { settings, ignored } = loadSyndic(dir);
  expect(settings.master.access.unixUsers).toEqual([["fred", [{ "N@webs": "test.ping" }, "@jobs"]]]);
  expect(ignored).toEqual([]);
});

test("commands work beside a stock master whose rules Brine would refuse", () => {
  const master = "token_expire: 60\nsharedsecret: sdb://x/y\nexternal_auth: {pam: {fred: [5]}}";
  expect(loadMasterForTools(folderWith({ master })).token_expire).toBe(60);
});
