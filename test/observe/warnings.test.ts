import { expect, test } from "bun:test";
import { Warnings } from "../../src/observe/warnings.ts";
import { ManualClock } from "../flow/manual-clock.ts";
import { RecordedLog } from "./recorded-log.ts";

function watched() {
  const clock = new ManualClock();
  const log = new RecordedLog();
  return { clock, warnings: new Warnings(log, clock), written: () => log.lines.splice(0) };
}

test("each kind is warned of at once, and then in batches with the latest details", () => {
  const { clock, warnings, written } = watched();
  warnings.add("dropped", { peer: "a" });
  warnings.add("dropped", { peer: "b" }, 5);
  warnings.add("dropped", { peer: "c" });
  warnings.add("closed", {}, 2);
  clock.pass(9999);
  expect(written()).toEqual([
    { level: "warn", message: "dropped", peer: "a", count: 1 },
    { level: "warn", message: "closed", count: 2 },
  ]);
  clock.pass(1);
  warnings.add("dropped");
  expect(written()).toEqual([{ level: "warn", message: "dropped", peer: "c", count: 6 }]);
  clock.pass(10_000);
  expect(written()).toEqual([{ level: "warn", message: "dropped", count: 1 }]);
  expect(Object.fromEntries(warnings.totals)).toEqual({ dropped: 8, closed: 2 });
});

test("after a quiet spell no timer is left, and the next is warned of at once", () => {
  const { clock, warnings, written } = watched();
  warnings.add("dropped");
  clock.pass(10_000);
  expect(clock.timers.size).toBe(0);
  warnings.add("dropped");
  expect(written()).toHaveLength(2);
});

test("a flush writes what was held back, once", () => {
  const { clock, warnings, written } = watched();
  for (const message of ["dropped", "dropped", "dropped", "closed"]) warnings.add(message);
  written();
  warnings.flush();
  warnings.flush();
  expect(written()).toMatchObject([{ message: "dropped", count: 2 }]);
  expect(clock.timers.size).toBe(0);
});
