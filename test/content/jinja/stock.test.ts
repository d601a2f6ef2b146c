/** The rule: Brine gives Salt's output to the character, or none. */
import { describe, expect, test } from "bun:test";
import { RELEASES } from "../../support/releases.ts";
import { FAMILIES, generate } from "./generated.ts";
import { type Case, outcomeWithBrine, renderWithSalt } from "./rendering.ts";
import { AS_IN_3008, MISTAKES, WRITTEN } from "./written.ts";

const IS_FULL = process.env.BRINE_MATRIX === "full";
const SEED = 1;
const CASES_PER_FAMILY = IS_FULL ? 5000 : 400;
const TIMEOUT_MS = 1_800_000;

const labelled = (cases: Case[], outputs: unknown[]) =>
  cases.map((given, index) => ({ ...given, output: outputs[index] }));

describe.each([...RELEASES])("beside Salt %s", (release) => {
  test(
    "written templates are rendered alike, and mistakes fail in both",
    async () => {
      const cases = release === "3008.4" ? [...WRITTEN, ...AS_IN_3008] : WRITTEN;
      const outputs = await renderWithSalt(release, [...cases, ...MISTAKES]);
      expect(labelled(cases, cases.map(outcomeWithBrine))).toEqual(labelled(cases, outputs.slice(0, cases.length)));
      const failed = MISTAKES.map(() => null);
      expect(labelled(MISTAKES, outputs.slice(cases.length))).toEqual(labelled(MISTAKES, failed));
      expect(MISTAKES.filter((given) => typeof outcomeWithBrine(given) === "string")).toEqual([]);
    },
    TIMEOUT_MS,
  );
});

test.each(Object.keys(FAMILIES) as (keyof typeof FAMILIES)[])(
  "generated templates are rendered as by Salt 3008, or declined: %s",
  async (family) => {
    const cases = generate(family, SEED, CASES_PER_FAMILY);
    const outputs = await renderWithSalt("3008.4", cases);
    const compared = cases.map((given, index) => ({ ...given, salt: outputs[index], brine: outcomeWithBrine(given) }));
    const rendered = compared.filter(({ brine }) => typeof brine === "string");
    expect(rendered.filter(({ brine, salt }) => brine !== salt)).toEqual([]);
    // Declining everything would pass the above.
    expect(rendered.length).toBeGreaterThan(0.6 * outputs.filter((output) => output !== null).length);
  },
  TIMEOUT_MS,
);
