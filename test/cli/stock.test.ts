import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { parseJobArguments } from "../../src/cli/job-arguments.ts";
import { toJsonLine } from "../../src/cli/output/printer.ts";
import { RELEASES } from "../support/releases.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { Reference } from "../wire/reference.ts";

// biome-ignore format: a table
const WORDS = [
  "1", "1.0", "-5", "0644", "089", "-010", "0x1F", "0b11", "0o7", "1_000", "1_0.5", "1e3", "1.0e+3", ".5", "-.5", "5.",
  ".inf", "1:30", "1:30.5", "yes", "OFF", "y", "tRue", "~", "null", "None", "none", "2020-01-02", "9007199254740993",
  "18446744073709551615", "20250101120000123456", "-9223372036854775809", "[1,2.0,a]", "[a,b", "{a:1}", "{}", " [1]",
  "{a: 1, b: [1.0, x], 3: null}", "{a: 1, a: 2}", '{"a":1}', "a: b", "- a", "", " ", " a ", "|", "!", ">", "-", "*", "=",
  "---", "'q'", "'0''", '"1"', '"a" b', "#x", "a # c", "1 # c", ": #", "!!str 1", "a\tb", "ls -l | wc", "[ -f x ] && y",
  "a=1", "a==1", "a=", "1a=1", "a.b-c=[1]", "é=1", "a=None", "a=b=c", "a=1\n2", 'pillar={"a": {"b": 1.0}}',
];

for (const release of RELEASES) {
  await describeWithSalt(`beside the code of Salt ${release}`, [release], () => {
    let salt: Reference;
    beforeAll(() => {
      salt = new Reference([stockProgram(release, "python"), join(import.meta.dir, "stock-reference.py")]);
    });
    afterAll(() => salt.stop());

    test("job arguments are the same", async () => {
      for (const words of [...WORDS.map((word) => [word]), WORDS, []]) {
        const stock = toJsonLine(await salt.call("arguments", words));
        expect([words, toJsonLine(parseJobArguments(words))]).toEqual([words, stock]);
      }
    });
  });
}
