import { afterAll, beforeAll, expect, test } from "bun:test";
import fc from "fast-check";
import { merge } from "../../../src/content/render/merge.ts";
import { loadYaml } from "../../../src/content/render/yaml/load.ts";
import type { Value } from "../../../src/python/value.ts";
import { describeWithSalt } from "../../support/suite.ts";
import type { Reference } from "../../wire/reference.ts";
import { attempt, type Outcome, startStock } from "./stock.ts";

const STRATEGIES = ["smart", "recurse", "aggregate", "overwrite", "none", "list", "unheard-of"];

/** Keys and items that Python takes for equal, and aliases, through which a merge can write. */
const { dict } = fc.letrec<{ dict: string; value: string }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom("1", "1.0", "true", "x", "y", "~", "*d", "*l"),
    fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items.join(", ")}]`),
    tie("dict"),
  ),
  dict: fc
    .tuple(
      fc.constantFrom("1", "1.0", "true"),
      fc.shuffledSubarray([0, 1, 2]),
      fc.tuple(tie("value"), tie("value"), tie("value")),
    )
    .map(([one, picks, values]) => `{${picks.map((pick) => `${["a", "b", one][pick]}: ${values[pick]}`).join(", ")}}`),
}));

const cases = fc.tuple(
  fc.array(dict, { minLength: 1, maxLength: 3 }).map((dicts) => `[{a: &d {a: &l [1, x]}, b: *d}, ${dicts.join(", ")}]`),
  fc.constantFrom(...STRATEGIES),
  fc.boolean(),
);

function chain(text: string, strategy: string, mergeLists: boolean): Value {
  const parts = loadYaml(text) as Value[];
  return [parts.reduce((first, second) => merge(first, second, { strategy, mergeLists })), parts];
}

await describeWithSalt("merges beside Salt's", ["3008.4"], () => {
  let salt: Reference;
  beforeAll(() => {
    salt = startStock("3008.4");
  });
  afterAll(() => salt.stop());

  test("give the same result, share the same values and change the same inputs", async () => {
    const samples = fc.sample(cases, { numRuns: 3000, seed: Number(process.env.BRINE_SEED ?? 1) });
    const stock = await salt.call<Outcome[]>("merge", samples);
    for (const [index, sample] of samples.entries()) {
      expect([sample, attempt(() => chain(...sample))]).toEqual([sample, stock[index] as Outcome]);
    }
  });
});
