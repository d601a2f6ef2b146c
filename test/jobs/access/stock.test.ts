import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { blacklisted } from "../../../src/jobs/access/local-rules.ts";
import { allowsOnMaster } from "../../../src/jobs/access/rules.ts";
import { MasterHost } from "../../support/master-host.ts";
import { RELEASES } from "../../support/releases.ts";
import { writeFiles } from "../../support/scratch.ts";
import { stockProgram } from "../../support/stock.ts";
import { describeWithSalt } from "../../support/suite.ts";
import { Reference } from "../../wire/reference.ts";
import { jobOf, keywords, MINIONS, passed } from "./judged.ts";

const RUNS = { seed: 1, numRuns: 500 };

const any = fc.constantFrom;
const some = <Item>(item: fc.Arbitrary<Item>, minLength = 1) => fc.array(item, { minLength, maxLength: 3 });
const oneOrSome = <Item>(item: fc.Arbitrary<Item>) => fc.oneof(item, some(item));
const entry = <Value>(key: fc.Arbitrary<string>, value: fc.Arbitrary<Value>) =>
  fc.tuple(key, value).map((pair) => Object.fromEntries([pair]));

const fun = any("test.ping", "test.pingx", "test.arg", "cmd.run", "cmd.run_all", "testxping");
const funPattern = any(
  ".*",
  "test.*",
  "test.ping",
  "test\\.ping$",
  "cmd.run",
  "(?!cmd)",
  "run",
  "cmd|test.a",
  "(?i)TEST",
);
const value = any<unknown[]>("ls", "ls -l", "", "a\nb", 5, 1.5, true, null, ["ls"], { a: [1, "it's"] });
const valuePattern = any(
  null,
  ".*",
  "ls",
  "ls$",
  "a$",
  "\\d+$",
  "1.5",
  "True|None",
  "\\['ls'\\]",
  "\\{'a': \\[1, \"it",
);
const byName = <Value>(values: fc.Arbitrary<Value>) => fc.dictionary(any("a", "b"), values, { noNullPrototype: true });
const target = any("*", "web*", "L@db1,web2", "E@web[2-9]", "web* and not web1", "( db1 or web1 ) and *1", "nobody");

const condition = fc.record(
  { args: fc.array(valuePattern, { maxLength: 2 }), kwargs: byName(valuePattern) },
  { requiredKeys: [], noNullPrototype: true },
);
const permit = fc.oneof(
  { weight: 1, arbitrary: funPattern },
  { weight: 3, arbitrary: entry(funPattern, oneOrSome(condition)) },
);
const scope = any("@runner", "@runners", "@wheel", "@jobs", "@key");
const masterRule = fc.oneof(scope, entry(scope, oneOrSome(any(".*", "jobs.*", "list", "key.accept", "active$"))));
const rule = fc.oneof({ weight: 8, arbitrary: entry(target, oneOrSome(permit)) }, funPattern, masterRule);
const args = fc
  .tuple(some(value, 0), fc.option(byName(value), { freq: 2 }))
  .map(([positional, named]) => (named ? [...positional, keywords(named)] : positional));

for (const release of RELEASES) {
  await describeWithSalt(`beside the access checks of Salt ${release}`, [release], () => {
    let salt: Reference;
    beforeAll(() => {
      const { pkiDir, configDir } = new MasterHost({ software: release });
      writeFiles(pkiDir, Object.fromEntries(MINIONS.map((id) => [`minions/${id}`, ""])));
      const script = join(import.meta.dir, "stock-reference.py");
      salt = new Reference([stockProgram(release, "python"), script, join(configDir, "master")]);
    });
    afterAll(() => salt.stop());

    test("a job passes on the same minions", async () => {
      const counts = new Set<number>();
      const same = fc.asyncProperty(some(rule), fun, args, async (rules, name, arg) => {
        const stock = await salt.call<string[]>("passed", rules, name, arg, MINIONS);
        counts.add(stock.length);
        expect(await passed(rules, name, arg)).toEqual(stock);
      });
      await fc.assert(same, RUNS);
      expect(counts).toEqual(new Set([0, 1, 2, 3]));
    });

    test("the same runners and wheel functions are allowed", async () => {
      const name = any("jobs.list_jobs", "jobs.active", "key.accept", "key.list_all", "manage.up", "jobs", "jobs.a.b");
      const rules = some(fc.oneof(masterRule, rule), 0);
      const same = fc.asyncProperty(rules, any("runner", "wheel"), name, async (...given) => {
        expect(allowsOnMaster(...given)).toBe(await salt.call("on_master", ...given));
      });
      await fc.assert(same, RUNS);
    });

    test("the same jobs are on a blacklist", async () => {
      const users = some(any("root", "^(?!sudo_).*$", "*red", "fr|anna", "sudo_.*", "[ab]nna"), 0);
      const modules = some(any("cmd", "cmd.*", "cmd.run", "*.ping", "test\\.(arg|ping)", "test|x"), 0);
      const user = any("root", "fred", "anna", "sudo_fred");
      const same = fc.asyncProperty(fc.record({ users, modules }), user, oneOrSome(fun), async (list, user, fun) => {
        expect(blacklisted(jobOf({ user, fun }), list) !== undefined).toBe(
          await salt.call("blacklisted", list, user, fun),
        );
      });
      await fc.assert(same, RUNS);
    });
  });
}
