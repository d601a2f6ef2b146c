import { expect, test } from "bun:test";
import { large } from "../../bench/scenarios/large.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("the large scenario", () => {
  test("finds a return whole in the store and in brine exec, and trimmed on the event socket", async () => {
    const { checks } = await large.run({ megabytes: 3, repeats: 1, transport: "tcp" });
    expect(Object.keys(checks).filter((claim) => !checks[claim])).toEqual([]);
  });
});
