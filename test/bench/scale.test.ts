import { expect, test } from "bun:test";
import { scale } from "../../bench/scenarios/scale.ts";
import { logTails } from "../support/daemon.ts";
import { describeDaemons } from "../support/suite.ts";

const TINY = {
  steps: [5, 10],
  perRelay: 5,
  warmUps: 1,
  repeats: 1,
  pings: 1,
  idleSeconds: 0.01,
  stepSeconds: 120,
  transport: "zeromq" as const,
};

describeDaemons("the scale scenario", () => {
  test("a tree that grows answers in full at each size", async () => {
    const { checks, figures } = await scale.run(TINY);
    expect(Object.keys(checks).filter((claim) => !checks[claim])).toEqual([]);
    expect(figures.steps).toMatchObject([
      { minions: 5, relays: 1 },
      { minions: 10, relays: 2, signIn: { minions: 5 } },
    ]);
  });

  test("a step that runs out of time says so, and leaves no daemon", async () => {
    const before = logTails();
    const { checks, figures } = await scale.run({ ...TINY, stepSeconds: 0.01 });
    expect(figures).toMatchObject({ steps: [], stopped: { minions: 5, by: "time" } });
    expect(Object.values(checks)).toContain(false);
    expect(logTails()).toBe(before);
  });

  test("a size that cannot fit is refused before the first step", async () => {
    const { figures } = await scale.run({ ...TINY, steps: [5, 1e9] });
    expect(figures).toMatchObject({ steps: [], stopped: { minions: 1e9, by: "memory" } });
  });
});
