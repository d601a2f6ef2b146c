import { expect, test } from "bun:test";
import { RateLimit } from "../../src/flow/rate-limit.ts";
import { ManualClock } from "./manual-clock.ts";

test("each name has its burst, then its rate, and cannot save up more than the burst", () => {
  const clock = new ManualClock();
  const limit = new RateLimit(clock, 10, 5);
  const admitted = (name: string) => Array.from({ length: 100 }).filter(() => limit.admits(name)).length;
  expect([admitted("loud"), admitted("quiet")]).toEqual([5, 5]);
  clock.pass(200);
  limit.forgetIdle();
  expect(admitted("loud")).toBe(2);
  clock.pass(60_000);
  expect(admitted("loud")).toBe(5);
  expect([limit.admits("large", 100), admitted("large")]).toEqual([true, 0]);
});
