import { expect, test } from "bun:test";
import { slowLink } from "../../bench/scenarios/slow-link.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("the slow-link scenario", () => {
  test("gets every kind of return through, and only random bytes at their full size", async () => {
    const options = { megabits: 1, delayMs: 10, seconds: 1, minions: 5, repeats: 1, compression: "always" } as const;
    const { checks, figures } = await slowLink.run(options);
    expect(Object.keys(checks).filter((claim) => !checks[claim])).toEqual([]);
    const loads = Object.values(figures.loads as Record<string, { gain: { median: number } }>);
    expect(loads.map(({ gain }) => gain.median > 1)).toEqual([true, true, false]);
  });
});
