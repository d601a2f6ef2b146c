import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { parseJobArguments } from "../../src/cli/job-arguments.ts";
import { toJsonLine } from "../../src/cli/output/printer.ts";
import { pack, spliceArray } from "../../src/wire/msgpack.ts";
import { RELEASES } from "../support/releases.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { Reference } from "../wire/reference.ts";
import { constant, datetime, float, map, printed } from "./packed.ts";

const RUNS = { seed: 1, numRuns: 500 };

const textOf = (characters: string) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 6 });

const keys = fc.oneof(
  fc.uniqueArray(textOf("aBz 12é\uff5e😀"), { maxLength: 4 }),
  fc.uniqueArray(fc.constantFrom(-3, 2, 10, 2.5, true, false), { maxLength: 4 }),
  fc.uniqueArray(fc.constantFrom(null, 2, 10, "a", "Z"), { maxLength: 4 }),
);

const { value: packedValue } = fc.letrec<{ value: Buffer }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, false).map(pack),
    fc.oneof(fc.integer(), fc.bigInt(-(2n ** 63n), 2n ** 64n - 1n)).map(pack),
    fc.oneof(fc.double(), fc.constantFrom(1, -0, 1e15, 1e16, 1e-4, 1e-5, Number.NaN, -Infinity)).map(float),
    textOf("aB \"'\\\t\n\r\f\x1b\u2028é😀").map(pack),
    fc.uint8Array({ maxLength: 6 }).map((bytes) => pack(Buffer.of(0xff, ...bytes))),
    fc.constantFrom(datetime("20200102T00:00:00.000000"), datetime("20200102T03:04:00.000007"), constant("NOT_SET")),
    fc.array(tie("value"), { maxLength: 4 }).map(spliceArray),
    keys.chain((names) => fc.tuple(...names.map((name) => fc.tuple(fc.constant(pack(name)), tie("value"))))).map(map),
  ),
}));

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

    test("nested output is the same", async () => {
      const same = fc.asyncProperty(packedValue, fc.boolean(), fc.boolean(), async (packed, color, failed) => {
        expect(printed(packed, { "force-color": color }, { failed })).toBe(
          await salt.call("nested", packed, color, failed),
        );
      });
      await fc.assert(same, RUNS);
    });

    test("JSON output is the same", async () => {
      const same = fc.asyncProperty(packedValue, fc.constantFrom(-1, 0, 2, 4), async (packed, indent) => {
        expect(printed(packed, { out: "json", "out-indent": `${indent}` })).toBe(
          await salt.call("as_json", packed, indent),
        );
      });
      await fc.assert(same, RUNS);
    });

    test("job arguments are the same", async () => {
      for (const words of [...WORDS.map((word) => [word]), WORDS, []]) {
        const stock = toJsonLine(await salt.call("arguments", words));
        expect([words, toJsonLine(parseJobArguments(words))]).toEqual([words, stock]);
      }
    });
  });
}
