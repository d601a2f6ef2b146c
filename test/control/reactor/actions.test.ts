import { expect, test } from "bun:test";
import { join } from "node:path";
import { actionsOf } from "../../../src/control/reactor/actions.ts";
import { filesOf, mayMatchJobs, named } from "../../../src/control/reactor/rule-set.ts";
import { decodeValue } from "../../../src/python/value.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { run, succeeded } from "../../support/command.ts";
import { stockProgram } from "../../support/stock.ts";
import { describeWithSalt } from "../../support/suite.ts";

const actions = (...files: unknown[]) => actionsOf(files.map((file) => decodeValue(pack(file))));
const loads = (...files: unknown[]) => actions(...files).map((action) => "load" in action && unpack(action.load));
const ping = (tgt: string, ...more: unknown[]) => ({ "local.test.ping": [{ tgt }, ...more] });

const SOUND = [
  { a: ping("*", { arg: ["x=1", 2] }, { kwarg: { pillar: { a: [1] } } }, { tgt_type: "compound" }, { ret: "redis" }) },
  { a: ping("*", { args: [{ one: 1 }, { two: [{ three: 3 }] }, "bare"] }, { arg: ["ignored"] }) },
  { a: ping("*", { args: { one: 1 } }, { metadata: { why: "because" } }, { colour: "red" }) },
  { a: { "cmd.cmd.run": [{ tgt: ["x", "y"], tgt_type: "list" }] }, b: { local: ["test.echo", { tgt: "b" }] } },
  { z: ping("z"), B: ping("B"), a: ping("a"), m: ping("m", { name: "A" }) },
  {
    last: ping("1", { order: "last" }),
    negative: ping("2", { order: -2 }),
    none: ping("3"),
    five: ping("4", { order: 500 }),
    two: ping("5", { order: 2 }),
    first: ping("6", { order: "first" }),
  },
  { a: ping("0", { names: [{ z: [{ tgt: "z" }] }, "y", { x: [{ tgt: "x" }] }] }), b: ping("b") },
  { __hidden: ping("hidden"), a: ping("a") },
];

await describeWithSalt("the jobs of a reaction", ["3008.4"], () => {
  test("are those of Salt's reactor, in its order", async () => {
    const argv = [stockProgram("3008.4", "python"), join(import.meta.dir, "oracle.py"), JSON.stringify(SOUND)];
    expect(SOUND.map((file) => loads(file))).toEqual(JSON.parse(succeeded(await run(argv)).stdout));
  });
});

test("a later file's id replaces an earlier one's", () => {
  expect(loads({ a: ping("old"), b: ping("b") }, null, { a: ping("new") })).toMatchObject([
    { tgt: "new" },
    { tgt: "b" },
  ]);
});

test.each([
  [["a list"], "must be a mapping"],
  [{ a: { "local.test.ping": null } }, "the arguments of local.test.ping must be a list"],
  [{ a: { local: [{ tgt: "*" }] } }, "names no function"],
  [{ a: ping("*", "arg x") }, "is a colon missing?"],
  [{ a: { ...ping("*"), "local.test.echo": [] } }, "has local twice"],
  [{ a: { "local.test.ping": [{ tgt: null }] } }, "has no tgt"],
  [{ a: ping("*", { arg: "text" }) }, "arg must be a list"],
  [{ a: ping("*", { args: [{ one: 1, two: 2 }] }) }, "args must be a mapping"],
  [{ a: "ssh.test.ping" }, "ssh is not local, runner or wheel"],
])("%j is refused", (file, cause) => {
  expect(() => actions({ sound: ping("*") }, file)).toThrow(cause);
});

test("only a rule that could match a job's tag follows the store", () => {
  const may = (tag: string) => mayMatchJobs({ tag, files: [] });
  expect(["*", "salt/*", "salt/job/*/ret/web", "s?lt/job/1/new"].filter((tag) => !may(tag))).toEqual([]);
  expect(["salt/auth", "salt/minion/*/start", "salt/", "my/*"].filter(may)).toEqual([]);
});

test("a file that two matching rules name runs once", () => {
  const rules = named([
    { tag: "*", files: ["a", "b"] },
    { tag: "*", files: ["b"] },
  ]);
  expect(rules.map((rule) => [rule.name, filesOf(rule, rules)])).toEqual([
    ["*", ["a"]],
    ["* #2", ["b"]],
  ]);
});
