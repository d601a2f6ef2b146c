import { afterAll, beforeAll, expect, test } from "bun:test";
import fc from "fast-check";
import { LimitExceeded } from "../../../src/content/jinja/failures.ts";
import { loadYaml } from "../../../src/content/render/yaml/load.ts";
import { RELEASES } from "../../support/releases.ts";
import { describeWithSalt } from "../../support/suite.ts";
import type { Reference } from "../../wire/reference.ts";
import { attempt, type Outcome, startStock, verdict } from "./stock.ts";
import { DECLINED, documents, READ, REJECTED } from "./yaml-cases.ts";

const GENERATED = process.env.BRINE_MATRIX === "full" ? 200_000 : 5000;
const SEED = Number(process.env.BRINE_SEED ?? 1);

for (const release of RELEASES) {
  await describeWithSalt(`YAML beside the loader of Salt ${release}`, [release], () => {
    let salt: Reference;
    beforeAll(() => {
      salt = startStock(release);
    });
    afterAll(() => salt.stop());

    async function byVerdict(texts: string[]): Promise<Partial<Record<string, string[]>>> {
      const stock = await salt.call<Outcome[]>("yaml", texts);
      return {
        ...Object.groupBy(texts, (text, index) =>
          verdict(
            attempt(() => loadYaml(text)),
            stock[index],
          ),
        ),
      };
    }

    test("gives the same values, types, key order and aliases", async () => {
      expect(await byVerdict(READ)).toEqual({ same: READ });
    });

    test("rejects what Salt rejects", async () => {
      expect(await byVerdict(REJECTED)).toEqual({ "both fail": REJECTED });
    });

    test("declines the rarities", async () => {
      expect(await byVerdict(DECLINED)).toEqual({ declined: DECLINED });
    });

    test("differs on no generated document, and declines few", async () => {
      const {
        DIFFERENT,
        same = [],
        declined = [],
      } = await byVerdict(fc.sample(documents, { numRuns: GENERATED, seed: SEED }));
      expect(DIFFERENT).toBeUndefined();
      expect(same.length).toBeGreaterThan(GENERATED / 3);
      expect(declined.length).toBeLessThan(same.length / 20);
    });
  });
}

test.each([
  ["a: 1\nb:\n\tc: 2", "line 3 of the YAML cannot be read: a tab is used to indent"],
  ["a: 1\r\nb: 2\r\na: 3", "line 3 of the YAML cannot be read: a key is given twice"],
  ["a: 1\nb: 'secret\nc: 2", "line 2 of the YAML cannot be read: a quote is not closed"],
  ["a: 1\n\ufeffb: 2", "line 2 of the YAML cannot be read: a byte-order mark is not at the start"],
  [`a: ${"[".repeat(100_000)}`, "values are nested over 100 deep"],
])("a mistake is named with its line: %#", (text, message) => {
  expect(() => loadYaml(text)).toThrow(message);
});

test("aliases may multiply a value, but not without end", () => {
  const levels = (count: number): string =>
    Array.from({ length: count }, (_, n) => `- &a${n} [${Array(10).fill(n ? `*a${n - 1}` : "x")}]`).join("\n");
  expect(loadYaml(levels(5))).toHaveLength(5);
  expect(() => loadYaml(levels(9))).toThrow(LimitExceeded);
});

test("a very long line is read", () => {
  const value = "a:b ".repeat(500_000).trim();
  expect(loadYaml(`- ${value}\n- [${value}]`)).toEqual([value, [value]]);
});
