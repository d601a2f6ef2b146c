import { expect, setDefaultTimeout, spyOn, test } from "bun:test";
import { minionsPage } from "../../../src/control/tree/minions.ts";
import { allMinions } from "../../../src/control/tree/minions-call.ts";
import { Backlog } from "../../../src/fleet/tree/backlog.ts";
import { BRANCH_ENTRIES_MAX, BRANCH_RELAYS_MAX, Listing } from "../../../src/fleet/tree/listing.ts";
import { UNACCEPTED_MAX } from "../../../src/fleet/tree/unaccepted-keys.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { writeFiles } from "../../support/scratch.ts";
import { until } from "../../support/until.ts";
import { connect, master, stopMastersAfterEach, type TestMaster, threeLevels } from "./masters.ts";

setDefaultTimeout(120_000);
stopMastersAfterEach();

const MINION = { accepted: "AAAA", minion: { state: "up" } } as const;
const numbered = (prefix: string, count: number): string[] => Array.from({ length: count }, (_, n) => prefix + n);
const countAt = (top: TestMaster, place: string): number => [...(top.at(place)?.ids() ?? [])].length;

/** A relay whose reports the test writes. */
async function scripted() {
  const [top, relay] = await Promise.all([master("top"), master("relay")]);
  const { below, above } = connect(relay, top, { silent: true });
  const report = (entries: unknown[]) => {
    const message = pack({ begins: true, ends: true, more: false, unlisted: 0, entries, later: "field" });
    return below.sendFrom("map", async () => ({ message, sent() {} }));
  };
  return { top, report, link: above };
}

test("50,000 minions climb two levels a little each turn, and are current only when all have come", async () => {
  const [top, upper, lower] = await Promise.all([master("top"), master("upper"), master("lower")]);
  for (const id of numbered("minion", 50_000)) lower.accept(id);
  connect(upper, top);
  connect(lower, upper);
  let turns = 0;
  for (; !top.at("upper/lower")?.current; turns++) await new Promise(setImmediate);
  expect(countAt(top, "upper/lower")).toBe(50_000);
  expect(turns).toBeGreaterThan(100);

  let pages = 0;
  const call = (_procedure: unknown, { page }: { page: null }) => {
    if (pages++ === 1) lower.accept("latecomer");
    return minionsPage(top.context.io.clock, top.subtree, page);
  };
  const ids = (await allMinions({ call } as never)).map(({ id }) => id).filter((id) => id !== "latecomer");
  expect(ids).toEqual(numbered("minion", 50_000).sort());
  expect(pages).toBeGreaterThan(5);
});

test("a snapshot that is cut short leaves the old state", async () => {
  const [top, relay] = await Promise.all([master("top"), master("relay")]);
  relay.accept("old");
  const first = connect(relay, top);
  await top.untilMapped("relay/old");
  first.cut();
  relay.remove("old");
  for (const id of numbered("new", 3000)) relay.accept(id);
  const { up, down, cut } = connect(relay, top);
  up.hold(100_000);
  await until("some of it to be acknowledged", () => down.bytes > 0);
  expect([top.mapped, top.at("relay")?.current]).toEqual([["relay/old"], false]);
  cut();
  expect(top.mapped).toEqual(["relay/old"]);
});

test("a relay that has run out of credit has said so, and then sends each entry's last state once", async () => {
  const { top, upper, high } = await threeLevels();
  const withheld = spyOn(high.above, "acknowledge").mockImplementation(() => {});
  for (let n = 0; high.below.hasCredit("map"); n++) {
    // One small report each turn, so that the relay never has more to tell than it sends.
    for (const id of numbered(`filler${n}-`, 100)) upper.accept(id);
    while (!top.at("upper")?.has(`filler${n}-99`)) await new Promise(setImmediate);
  }
  expect(top.at("upper")?.current).toBe(false);

  const before = high.up.bytes;
  upper.accept("flapper");
  for (let since = 1; since <= 10_000; since++) upper.sees("flapper", "down", since);
  const messages = withheld.mock.calls.length;
  withheld.mockRestore();
  high.above.acknowledge("map", messages, []);
  await top.untilCurrent("upper");
  expect(top.at("upper")?.whereaboutsOf("flapper").since).toBe(10_000);
  expect(high.up.bytes - before).toBeLessThan(1000);
});

test("a backlog of ids that came and went gives way to a new snapshot", () => {
  const backlog = new Backlog(() => ["kept"].values());
  for (const id of numbered("passing", 100_001)) backlog.add(id);
  expect([backlog.begins, backlog.next(), backlog.next(), backlog.empty]).toEqual([true, "kept", undefined, true]);
});

test("a flood of pending keys is cut, and counted", async () => {
  const { top, upper } = await threeLevels();
  const flood = numbered("minions_pre/stranger", UNACCEPTED_MAX + 7);
  writeFiles(upper.pkiDir, Object.fromEntries(flood.map((path) => [path, "KEY"])));
  await until("the rest to be counted", () => top.at("upper")?.unlisted === 7);
  await top.untilCurrent("upper");
  expect([...(top.at("upper")?.keys() ?? [])].filter(({ state }) => state === "pending")).toHaveLength(UNACCEPTED_MAX);
});

test("a branch holds only so many ids, and still takes changes to those", () => {
  const listing = new Listing(() => true);
  for (const name of numbered("relay/", BRANCH_ENTRIES_MAX)) listing.put(name, MINION);
  expect(listing.cut).toBe(false);
  expect([listing.put("relay/more", MINION), listing.cut]).toEqual([false, true]);
  expect(listing.put("relay/0", { accepted: "BBBB" })).toBe(true);
});

test("a branch with too many relays is cut, warned of, and not current", async () => {
  const { top, report } = await scripted();
  await report(numbered("lower", BRANCH_RELAYS_MAX + 2).map((relay) => [`${relay}/web`, MINION]));
  await until("the snapshot", () => top.at("relay")?.facts.heard);
  expect(top.at("relay")).toMatchObject({ current: false, facts: { cut: true } });
  expect(top.log.messages).toContain("a relay has more behind it than the map holds");
});

test("fields from a later release are ignored, and so are entries that are too deep", async () => {
  const { top, report } = await scripted();
  const deep = (levels: number) => [[...numbered("level", levels), "web"].join("/"), MINION];
  await report([["web", { ...MINION, later: 1 }, "later"], deep(31), deep(32)]);
  await top.untilCurrent("relay");
  expect(top.mapped).toEqual(["relay/web"]);
  await until("the store to follow", () => top.records.has("relay/web"));
  expect([...top.records.keys()].map((name) => name.split("/").length).sort()).toEqual([1, 2, 33]);
});

test.each([
  [["../other/web", MINION], "is not a valid minion id"],
  [["\x1b[2J", MINION], "is not a valid minion id"],
  [["web", { minion: { state: "up", since: 1e300 } }], 'malformed at "entries.0.1.minion.since"'],
])("the entry %j costs the relay its link", async (entry, cause) => {
  const { top, report, link } = await scripted();
  await report([entry]);
  expect(await until("the link to close", () => link.connection.closeReason)).toContain(cause);
  expect(top.mapped).toEqual([]);
});

test("a stored entry that cannot be read is left out, with a warning", async () => {
  const { top, upper } = await threeLevels();
  upper.accept("web");
  await until("the store to follow", () => top.records.has("upper/web"));
  top.records.set("upper/bad", pack("not an entry"));
  await top.restart();
  expect(top.mapped).toEqual(["upper/web"]);
  expect(top.log.messages).toContain("left out parts of the stored map");
});
