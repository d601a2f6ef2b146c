/** Where Brine means to differ from Salt. `stock.test.ts` covers the rest. */
import { expect, test } from "bun:test";
import type { Grant } from "../../../src/config/access.ts";
import { rulesFor, rulesForSignedIn } from "../../../src/jobs/access/grants.ts";
import { Refused } from "../../../src/jobs/access/refused.ts";
import { restrictedJob } from "../../../src/jobs/access/restricted-job.ts";
import { unpack } from "../../../src/wire/msgpack.ts";
import { jobOf, keywords, MINIONS, passed } from "./judged.ts";

test("each minion is judged alone, so two rules can cover one job", async () => {
  expect(await passed([{ web1: ["test.*"] }, { "db*": "test.ping" }], "test.ping")).toEqual(["db1", "web1"]);
});

test("every one of several functions needs a rule", async () => {
  const rules = ["test.ping", { "web*": [{ "cmd.run": { args: ["uptime$"] } }] }];
  expect(await passed(rules, ["test.ping", "cmd.run"], [[], ["uptime"]])).toEqual(["web1", "web2"]);
  expect(await passed(rules, ["test.ping", "cmd.run"], [["uptime"], ["reboot"]])).toEqual([]);
  expect(await passed(rules, ["test.ping", "cmd.run"], [[]])).toEqual([]);
});

test("a blacklist stops find_job too", async () => {
  expect(await passed([{ "*": [] }], "saltutil.find_job", ["1"])).toEqual([]);
});

test("find_job needs no rule, but carries no other function past one", async () => {
  expect(await passed([{ web1: ["test.ping"] }], "saltutil.find_job", ["1"])).toEqual(MINIONS);
  expect(await passed([{ web1: ["test.ping"] }], ["saltutil.find_job", "cmd.run"], [["1"], ["id"]])).toEqual([]);
});

test.each(["G@os:Debian", "not G@os:Debian", "N@unexpanded", "web* and", "", "@runner"])(
  "a rule for %j grants nothing where it cannot be told to match",
  async (target) => {
    expect(await passed([{ [target]: [".*"] }, { db1: [".*"] }], "test.ping")).toEqual(["db1"]);
  },
);

test.each<[unknown]>([
  [".*"],
  [{ ".*": [] }],
  [[null, 5, [".*"], {}, "(", { "*": [".*"], "web*": [".*"] }]],
  [[{ "*": [{ ".*": null }] }]],
  [[{ "*": [{ ".*": { arg: ["typo"] } }] }]],
  [[{ "*": [{ ".*": { args: [5] } }] }]],
])("the unreadable rules %j grant nothing", async (rules) => {
  expect(await passed(rules, "test.arg", [5])).toEqual([]);
});

// biome-ignore format: a table
test.each<[string, unknown[], boolean]>([
  ["as the rule has them", ["ls /", keywords({ runas: "nobody" })], true],
  ["with the keywords first", [keywords({ runas: "nobody" }), "ls /"], true],
  ["with a first word that the minion takes for a keyword", ["ls=1", "reboot", keywords({ runas: "nobody" })], false],
  ["with a keyword given twice", ["ls /", keywords({ runas: "root" }), keywords({ runas: "nobody" })], false],
  ["with a keyword given again as text", ["ls /", "runas=root", keywords({ runas: "nobody" })], false],
  ["with a keyword whose name is bytes", ["ls /", new Map<unknown, unknown>([["__kwarg__", true], [Buffer.from("runas"), "nobody"]])], false],
  ["with a map that the minion does not take for keywords", ["ls /", { __kwarg__: 1, runas: "nobody" }], false],
])("arguments %s", async (_what, arg, allowed) => {
  const rules = [{ "*": [{ "cmd.run": { args: ["ls"], kwargs: { runas: "nobody$" } } }] }];
  expect(await passed(rules, "cmd.run", arg)).toEqual(allowed ? MINIONS : []);
});

test("an argument that makes a pattern backtrack without end is refused", async () => {
  const rules = [{ "*": [{ "test.echo": { args: ["(a+)+$"] } }] }];
  expect(await passed(rules, "test.echo", ["a".repeat(60)])).toEqual(MINIONS);
  await expect(passed(rules, "test.echo", [`${"a".repeat(60)}!`])).rejects.toThrow('"(a+)+$" takes too long');
});

test.each<[unknown]>([[[]], [5], ["x".repeat(256)], [Array(101).fill("test.ping")]])(
  "a job with no sound list of functions is refused (%#)",
  async (fun) => {
    await expect(passed([".*"], fun)).rejects.toThrow(Refused);
  },
);

const GRANTS: Grant[] = ["j.doe", "steve|admin.+", "ops-*", "wheel%", "*"].map((who) => [who, [who]]);

test.each([
  ["j.doe", "j.doe"],
  ["jxdoe", "*"],
  ["steve", "steve|admin.+"],
  ["steven", "*"],
  ["admin1", "steve|admin.+"],
  ["ops-anna", "ops-*"],
  ["wheel%", "*"],
  [".*", "*"],
])("the user %s gets the rules of %s", (name, entry) => {
  expect(rulesForSignedIn(GRANTS, name, [], false)).toEqual([entry]);
  expect(rulesForSignedIn(GRANTS, name, [], true)).toEqual([...new Set([entry, "*"])]);
  expect(rulesFor(GRANTS, name)).toEqual([...new Set([entry, "*"])]);
});

test("a group's rules are for its members alone", () => {
  expect(rulesForSignedIn(GRANTS, "steve", ["wheel"], false)).toEqual(["steve|admin.+", "wheel%"]);
  expect(rulesForSignedIn(GRANTS, "steve", ["wheels"], false)).toEqual(["steve|admin.+"]);
});

const FRED = { name: "fred", rules: ["test.ping"] };

test("a restricted caller cannot choose their name or rules, or add fields", () => {
  const asked = { fun: "test.ping", user: "root", eauth: "file", auth_list: [".*"], ret: "", novel: 1 };
  const { packed } = restrictedJob(jobOf(asked), FRED, FRED.rules);
  expect(unpack(packed)).toEqual({ fun: "test.ping", user: "fred", auth_list: ["test.ping"] });
});

test.each(["ret", "ret_config", "ret_kwargs", "module_executors", "executor_opts", "master_id"])(
  "a restricted caller cannot set %s",
  (option) => {
    expect(() => restrictedJob(jobOf({ [option]: "x" }), FRED, FRED.rules)).toThrow(`may not set ${option}`);
  },
);
