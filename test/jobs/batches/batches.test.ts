import { expect, test } from "bun:test";
import { unpack } from "../../../src/wire/msgpack.ts";
import { JID, Site } from "./site.ts";

const MEMBERS = ["a", "b", "c", "d", "e"];

test.each(["kill before", "kill after", "failure"] as const)(
  "whichever write it hits, no minion runs twice or is skipped: %s",
  async (kind) => {
    const undisturbed = new Site();
    await undisturbed.start(MEMBERS);
    const writesAtStart = 2;
    await undisturbed.pass(3);
    expect(undisturbed.writes).toBeGreaterThan(10);

    for (let at = writesAtStart + 1; at <= undisturbed.writes; at++) {
      const site = new Site();
      site.fault = { at, kind };
      await site.start(MEMBERS);
      await site.pass(5);
      expect({ at, runs: site.runs, mostAtOnce: site.mostAtOnce }).toEqual({ at, runs: MEMBERS, mostAtOnce: 2 });
      expect(await site.standing()).toMatchObject({ completed: 5, active: 0, pending: 0 });
      expect(site.master.batches.running.size).toBe(0);
    }
  },
);

test("a slot rests for --batch-wait, across a restart too", async () => {
  const site = new Site();
  await site.start(MEMBERS, { wait: 10 });
  await site.pass(5);
  await site.restart();
  await site.pass(4);
  expect(site.runs).toEqual(["a", "b"]);
  await site.pass(3);
  expect(site.runs).toEqual(["a", "b", "c", "d"]);
});

test("a stop holds across a restart", async () => {
  const site = new Site();
  await site.start(MEMBERS, { wait: 1 });
  await site.pass(0.25);
  expect(await site.master.batches.running.get(JID)?.halt("stop")).toBe(true);
  await site.restart();
  await site.pass(5);
  expect(site.runs).toEqual(["a", "b"]);
  expect(await site.standing()).toMatchObject({ completed: 2, pending: 3, halted_reason: "stop" });
});

test("members that have gone away let the others pass, and are given up only after the caller's timers", async () => {
  const site = new Site();
  for (const id of ["a", "b"]) site.away.add(id);
  await site.start(MEMBERS);
  await site.pass(10);
  expect(site.runs).toEqual(["c", "d", "e"]);
  site.away.delete("b");
  await site.pass(2);
  expect(await site.standing()).toMatchObject({ completed: 4, pending: 1, failed: 0 });
  await site.pass(5);
  expect(await site.standing()).toMatchObject({ completed: 4, pending: 0, failed: 1 });
});

test.each([
  [false, { completed: 4, failed: 1, halted_reason: null }],
  [true, { completed: 0, failed: 1, pending: 4, halted_reason: "failhard" }],
])("a member of which no master speaks holds its slot only for the timers; failhard %p", async (failhard, expected) => {
  const site = new Site();
  site.keyless.add("a");
  await site.start(MEMBERS, { size: 1, failhard });
  await site.pass(14);
  expect(site.runs).toEqual([]);
  await site.pass(6);
  expect(await site.standing()).toMatchObject(expected);
});

test("a batch that has ended keeps no arguments, and is forgotten in time", async () => {
  const site = new Site();
  await site.start(MEMBERS);
  await site.pass(500);
  const { load = Buffer.alloc(0) } = (await site.master.batches.find(JID)) ?? {};
  expect(unpack(load)).toEqual({ fun: "test.ping", tgt: "*" });
  await site.pass(200);
  expect(site.master.batches.has(JID)).toBe(false);
  expect([...site.records.values()].flatMap((records) => [...records])).toEqual([]);
});

test("only so many batches run, and restricted callers cannot take all the room", async () => {
  const site = new Site();
  site.away.add("a");
  const restricted = { auth_list: ["test.ping"] };
  for (let count = 0; count < 50; count++) await site.start(["a"], {}, `${count}`, restricted);
  await expect(site.start(["a"], {}, "50", restricted)).rejects.toThrow("at most 50 batches");
  for (let count = 50; count < 100; count++) await site.start(["a"], {}, `${count}`);
  await expect(site.start(["a"], {}, "100")).rejects.toThrow("at most 100 batches");
});

test("a window over 50,000 minions is filled in slices of bounded size", async () => {
  const site = new Site();
  const members = Array.from({ length: 50_000 }, (_, index) => `minion-${index}`);
  await site.start(members, { size: 12_000 });
  await site.pass(3);
  expect(site.runs).toEqual(members);
  expect(site.mostAtOnce).toBe(12_000);
  const slices = (await site.master.batches.journal.after(JID, 0)).map(({ slice = [] }) => slice.length);
  expect(Math.max(...slices)).toBe(5000);
}, 120_000);
