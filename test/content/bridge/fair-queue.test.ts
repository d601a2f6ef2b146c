import { expect, test } from "bun:test";
import { FairQueue, type Queued } from "../../../src/content/bridge/fair-queue.ts";

const task = (kind: string, bytes = 0): Queued => ({ kind, args: Buffer.alloc(bytes) });

test("kinds take turns, however many of one wait", () => {
  const queue = new FairQueue(1e6);
  for (const kind of "ppppffl") queue.push(task(kind));
  let order = "";
  for (let next = queue.next(() => true); next && queue.remove(next); next = queue.next(() => true)) order += next.kind;
  expect(order).toBe("pflpfpp");
});

test("a kind that is full leaves the others their room, and gets its own back", () => {
  const queue = new FairQueue(1000);
  const large = task("pillar", 1000);
  queue.push(large);
  expect([queue.hasRoomFor("pillar"), queue.hasRoomFor("auth")]).toEqual([false, true]);
  queue.remove(large);
  expect(queue.hasRoomFor("pillar")).toBe(true);
});
