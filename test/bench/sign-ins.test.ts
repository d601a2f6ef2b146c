import { expect, test } from "bun:test";
import { capacity } from "../../bench/scenarios/capacity.ts";
import { storm } from "../../bench/scenarios/storm.ts";
import { describeDaemons } from "../support/suite.ts";

const failed = (checks: Record<string, boolean>): string[] => Object.keys(checks).filter((claim) => !checks[claim]);

describeDaemons("the scenarios of sign-ins", () => {
  test("capacity", async () => {
    const { checks, figures } = await capacity.run({ files: 160, newcomers: 6, repeats: 1, transport: "zeromq" });
    expect(failed(checks)).toEqual([]);
    expect(figures["Minions held"]).toBe(31);
  });

  test("storm", async () => {
    const { checks } = await storm.run({ minions: 20, repeats: 1, niceness: 0, transport: "tcp" });
    expect(failed(checks)).toEqual([]);
  });
});
