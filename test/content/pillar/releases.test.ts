/** Beside an earlier Salt, Brine gives the pillar that this release gives, or declines. */
import { expect, test } from "bun:test";
import { matrix } from "../../interop/fleet.ts";
import type { Release } from "../../support/releases.ts";
import { describeWithSalt } from "../../support/suite.ts";
import { generatedTrees } from "./generated.ts";
import { Site, stockPillars } from "./site.ts";

/** Each with the first release beside which it is built in. */
const READINGS: [expression: string, since: number][] = [
  ["pillar.x.y", 3006],
  ["salt['config.get']('absent', 1)", 3006],
  ["salt['config.get']('x:y')", 3007],
  ["salt['config.option']('x')", 3007],
  ["salt['pillar.get']('x:y')", 3007],
  ["salt['pillar.item']('x')", 3007],
  ["salt['pillar.raw']('x')", 3007],
  ["salt['pillar.keys']('x')", 3007],
  ["salt['pillar.filter_by']({'z': 1, 'default': 2}, 'x:y')", 3007],
];

const reading = (expression: string) =>
  new Site({
    files: { "base/top.sls": "base: {'*': [a]}", "base/a.sls": `a: {{ ${expression} | json }}` },
    settings: { ext_pillar_first: true },
    loads: [{ pillar_override: { x: { y: "z" } } }],
  });

for (const release of matrix<Release>({ full: ["3006.29", "3007.16"], covering: ["3006.29"] })) {
  await describeWithSalt(`pillar beside Salt ${release}`, [release], () => {
    const number = Number.parseInt(release, 10);

    async function verdicts(sites: Site[]): Promise<string[]> {
      const expected = await stockPillars(release, sites);
      const judge = async (site: Site, at: number) => {
        site.salt = number;
        const ours = await site.spelled(site.loads[0]);
        return ours === expected[at]?.[0] ? "same" : ours.includes("beside this release") ? "declined" : ours;
      };
      return Promise.all(sites.map(judge));
    }

    test("what came first is read as this release reads it, or declined", async () => {
      expect(await verdicts(READINGS.map(([expression]) => reading(expression)))).toEqual(
        READINGS.map(([, since]) => (number >= since ? "same" : "declined")),
      );
    });

    test("generated trees agree", async () => {
      // Salt 3007 reads the top files of several environments in no fixed order.
      const trees = generatedTrees(4505, 30).filter(({ loads }) => loads?.[0]?.pillarenv);
      expect(new Set(await verdicts(trees.map((tree) => new Site(tree))))).toEqual(new Set(["same"]));
    });
  });
}
