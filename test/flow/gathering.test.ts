import { expect, test } from "bun:test";
import { Gathering } from "../../src/flow/gathering.ts";
import { ManualClock } from "./manual-clock.ts";

test("the items of one turn are handled together, and share their outcome", async () => {
  const clock = new ManualClock();
  const handled = [];
  const gathering = new Gathering<string>(clock, async (items) => {
    handled.push(items);
    if (items.includes("bad")) throw new Error("no room");
  });
  const outcomesOf = async (...items) => {
    const outcomes = Promise.allSettled(items.map((item) => gathering.add(item)));
    clock.turn();
    return (await outcomes).map(({ status }) => status);
  };
  expect(await outcomesOf("a", "bad")).toEqual(["rejected", "rejected"]);
  expect(await outcomesOf("b", "c")).toEqual(["fulfilled", "fulfilled"]);
  expect(handled).toEqual([
    ["a", "bad"],
    ["b", "c"],
  ]);
});
