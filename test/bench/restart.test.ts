import { expect, test } from "bun:test";
import { restart } from "../../bench/scenarios/restart.ts";
import { describeWithSalt } from "../support/suite.ts";

await describeWithSalt("the restart scenario", ["3008.4"], () => {
  test("loses nothing in place", async () => {
    const { checks } = await restart.run({ minions: 5, stock: 1, repeats: 1, ways: ["in-place"], transport: "tcp" });
    expect(Object.values(checks)).toEqual([true, true, true, true]);
  });
});
