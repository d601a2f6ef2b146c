import { expect, test } from "bun:test";
import { STOCK } from "../../bench/compare/tree.ts";
import { highstates } from "../../bench/scenarios/highstates.ts";
import { matrix } from "../interop/fleet.ts";
import { describeWithSalt } from "../support/suite.ts";

for (const run of matrix<"first" | "second">({ full: ["first", "second"], covering: [] })) {
  await describeWithSalt(`the highstates scenario, with a ${run} highstate`, [STOCK], () => {
    test("replays a real minion's requests, and gets the same replies from both masters", async () => {
      const { checks } = await highstates.run({ minions: 2, repeats: 1, workers: 2, run, transport: "zeromq" });
      expect(Object.keys(checks).filter((claim) => !checks[claim])).toEqual([]);
    });
  });
}
