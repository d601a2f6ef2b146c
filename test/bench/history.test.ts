import { expect, test } from "bun:test";
import { history } from "../../bench/scenarios/history.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("the history scenario", () => {
  test("fills two stores, sees them pruned, and finds old and new jobs", async () => {
    const { checks } = await history.run({ returns: 6000, jobs: 600, minions: 10, seconds: 3, repeats: 1 });
    expect(Object.keys(checks).filter((claim) => !checks[claim])).toEqual([]);
  });
});
