import { expect, test } from "bun:test";
import { pageOf } from "../../src/control/keys/calls.ts";
import { system } from "../../src/io/system.ts";

const KEYS = Array.from({ length: 500 }, (_, n) => ({ id: `web${n}`, state: "accepted" as const, finger: null }));

test.each([
  ["wildcards", "*", 100],
  ["plain names", "", 0],
])("a search by 1,000 %s takes turns by the matching that it needs", async (_kind, ending, expected) => {
  let turns = 0;
  const soon = (run: () => void): void => {
    turns++;
    system.clock.soon(run);
  };
  const globs = Array.from({ length: 1000 }, (_, n) => `web${498 + n}${ending}`);
  const { keys } = await pageOf({ ...system.clock, soon }, KEYS, globs, "");
  expect([keys.map(({ id }) => id), turns]).toEqual([["web498", "web499"], expected]);
});
