/** Brine's own renderer against stock Salt's, with no bridge to fall back on. */
import { beforeAll, expect, test } from "bun:test";
import { describeWithSalt } from "../../support/suite.ts";
import { generatedTrees } from "./generated.ts";
import { Site, stockPillars } from "./site.ts";
import { WRITTEN } from "./written.ts";

const seed = Number(process.env.BRINE_SEED ?? 4505);
const generated = generatedTrees(seed, process.env.BRINE_MATRIX === "full" ? 600 : 40);
const trees = [
  ...Object.entries(WRITTEN),
  ...generated.map((tree, at) => [`tree ${at} of seed ${seed}`, tree] as const),
];

await describeWithSalt("values, types and key order agree with Salt 3008", ["3008.4"], () => {
  let sites: Site[];
  let expected: string[][];
  beforeAll(async () => {
    sites = trees.map(([, tree]) => new Site(tree));
    expected = await stockPillars("3008.4", sites);
  });

  test.each(trees.map(([name], at) => [name, at] as const))("%s", async (_, at) => {
    const site = sites[at] as Site;
    for (const [index, load] of site.loads.entries()) {
      const salts = expected[at]?.[index];
      // A few generated pillars come to hold themselves.
      if (salts === "{'raised': 'RecursionError'}") expect(await site.spelled(load)).toStartWith("{'_errors': ");
      else expect(await site.spelled(load)).toBe(salts as string);
    }
  });

  test("most generated trees give a pillar worth comparing", () => {
    const filled = expected.slice(-generated.length).filter(([pillar = ""]) => pillar.length > 100);
    expect(filled.length).toBeGreaterThan(generated.length / 2);
  });
});
