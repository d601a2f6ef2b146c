import { expect, setDefaultTimeout, test } from "bun:test";
import type { Matcher } from "../../../src/fleet/targets/matcher.ts";
import type { Target } from "../../../src/fleet/targets/target.ts";
import { BRANCH_RELAYS_MAX } from "../../../src/fleet/tree/listing.ts";
import { matchBranch } from "../../../src/jobs/branches.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { until } from "../../support/until.ts";
import { connect, master, stopMastersAfterEach, TestMaster, threeLevels } from "./masters.ts";

setDefaultTimeout(120_000);
stopMastersAfterEach();

const MINION = { accepted: "AAAA", minion: { state: "up" } };
const numbered = (prefix: string, count: number): string[] => Array.from({ length: count }, (_, n) => prefix + n);

/** Whether a job would take the minions in the map for all that are below. */
async function isWhole(top: TestMaster): Promise<boolean> {
  const matcher = { byId: async () => ({ sure: [], untold: [] }) } as unknown as Matcher;
  return (await matchBranch(matcher, {} as Target, top.lower, [])).whole;
}

/** A relay that has sent its snapshot, and whose further reports the test writes. */
async function scripted() {
  const [top, relay] = await Promise.all([master("top"), master("relay")]);
  const { below, cut } = connect(relay, top, { silent: true });
  const report = (head: object, entries: unknown[]) => {
    const message = pack({ begins: false, ends: false, more: false, unlisted: 0, entries, ...head });
    return below.sendFrom("map", async () => ({ message, sent() {} }));
  };
  await report({ begins: true, ends: true }, [["web", MINION]]);
  await top.untilCurrent("relay");
  return { top, report, cut };
}

test("a branch that was heard to the end stays whole without its link, and after a restart", async () => {
  const { top, high } = await threeLevels();
  high.cut();
  expect(await isWhole(top)).toBe(true);
  await top.restart();
  expect([top.lower.length, await isWhole(top)]).toEqual([2, true]);
});

test("a relay whose link drops before its first snapshot is not taken to be empty, at any depth", async () => {
  const [top, upper, lower] = await Promise.all([master("top"), master("upper"), master("lower")]);
  connect(upper, top);
  connect(lower, upper, { silent: true }).cut();
  await until("the top to hear of it", () => top.at("upper/lower")?.link.state === "down");
  expect([await isWhole(top), await isWhole(upper)]).toEqual([false, false]);
  await upper.restart();
  expect([upper.at("lower")?.reports, await isWhole(upper)]).toEqual([true, false]);
});

test("a branch that is cut is no longer whole, even after a restart", async () => {
  const { top, report } = await scripted();
  await report(
    {},
    numbered("lower", BRANCH_RELAYS_MAX + 2).map((relay) => [`${relay}/web`, MINION]),
  );
  await until("the cut", () => top.at("relay")?.facts.cut);
  expect(await isWhole(top)).toBe(false);
  await top.restart();
  expect(await isWhole(top)).toBe(false);
});

test("word that a lower relay is complete does not count while its minions may be on their way", async () => {
  const { top, report, cut } = await scripted();
  const relay = { ...top.at("relay")?.facts, link: { state: "up" } };
  await report({ more: true }, [["lower", { accepted: "AAAA", relay }]]);
  await until("the lower relay", () => top.at("relay/lower"));
  cut();
  expect(await isWhole(top)).toBe(false);
});

test("wherever a crash ends the writing of a snapshot, the branch is whole only with all its minions", async () => {
  const [top, relay] = await Promise.all([master("top"), master("relay")]);
  for (const id of numbered("minion", 1200)) relay.accept(id);
  const crashes: Map<string, Buffer>[] = [];
  top.stored = () => crashes.push(new Map(top.records));
  connect(relay, top);
  await top.untilCurrent("relay");
  await top.restart();

  const outcomes = new Set<string>();
  for (const records of crashes) {
    const restarted = new TestMaster("top");
    for (const [name, value] of records) restarted.records.set(name, value);
    restarted.acceptRelay("relay");
    await restarted.start();
    outcomes.add(`${restarted.mapped.length === 1200 ? "all" : "some"}, whole: ${await isWhole(restarted)}`);
  }
  expect(outcomes).toContain("all, whole: true");
  expect(outcomes).toContain("some, whole: false");
  expect(outcomes).not.toContain("some, whole: true");
});

test("a branch is not whole once a stored entry has been left out", async () => {
  const { top } = await scripted();
  await top.restart();
  top.records.set("relay/web", pack("not an entry"));
  await top.restart();
  expect(await isWhole(top)).toBe(false);
});
