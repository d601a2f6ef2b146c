import { expect, spyOn, test } from "bun:test";
import { clock } from "../../src/io/clock.ts";

function readAt(wallMs: number, steadyMs: number): number {
  using _wall = spyOn(Date, "now").mockReturnValue(wallMs);
  using _steady = spyOn(performance, "now").mockReturnValue(steadyMs);
  return clock.now();
}

test("wall time does not go back within a millisecond", () => {
  expect([readAt(1000, 7.75), readAt(1000, 8.25), readAt(1001, 8.5)]).toEqual([1000.75, 1000.75, 1001.5]);
});

test("it follows a system clock that is set back", () => {
  expect([readAt(2000, 9.5), readAt(500, 9.75)]).toEqual([2000.5, 500.75]);
});
