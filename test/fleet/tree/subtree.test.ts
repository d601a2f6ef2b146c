import { expect, setDefaultTimeout, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../../../src/wire/public-key.ts";
import { writeFiles } from "../../support/scratch.ts";
import { until } from "../../support/until.ts";
import { connect, master, pemOf, stopMastersAfterEach, threeLevels } from "./masters.ts";

setDefaultTimeout(120_000);
stopMastersAfterEach();

const fingerOf = (key: string): string => fingerprint(pemOf(key), "sha256");

test("keys and presence reach the top from any depth, as they change", async () => {
  const { top, upper, lower } = await threeLevels();
  upper.accept("shallow");
  lower.accept("__proto__");
  await top.untilMapped("upper/shallow", "upper/lower/__proto__");
  expect(top.at("upper")?.has("lower")).toBe(false);

  lower.sees("__proto__", "down", 5000);
  upper.remove("shallow");
  await until("the minion to be down", () => top.at("upper/lower")?.whereaboutsOf("__proto__").state === "down");
  expect(top.at("upper/lower")?.whereaboutsOf("__proto__")).toEqual({ state: "down", since: 5000, cause: "it left" });
  await top.untilMapped("upper/lower/__proto__");
});

test("keys in every state are reported with their fingerprints", async () => {
  const { top, lower } = await threeLevels();
  lower.accept("web");
  const filed = { "minions_denied/web": "other", "minions_pre/new": "new", "minions_rejected/bad": "bad" };
  writeFiles(lower.pkiDir, Object.fromEntries(Object.entries(filed).map(([path, key]) => [path, pemOf(key)])));
  const keys = () =>
    [...(top.at("upper/lower")?.keys() ?? [])].map(({ id, state, finger }) => [state, id, finger]).sort();
  await until("four keys", () => keys().length === 4);
  expect(keys()).toEqual([
    ["accepted", "web", fingerOf("web")],
    ["denied", "web", fingerOf("other")],
    ["pending", "new", fingerOf("new")],
    ["rejected", "bad", fingerOf("bad")],
  ]);
  expect(top.mapped).toEqual(["upper/lower/web"]);
  rmSync(join(lower.pkiDir, "minions_pre/new"));
  await until("the pending key to go", () => keys().length === 3);
});

test("a relay reports but is not current until its snapshot has come", async () => {
  const [top, relay] = await Promise.all([master("top"), master("relay")]);
  const { up } = connect(relay, top);
  up.hold();
  expect(top.at("relay")).toMatchObject({ reports: true, current: false });
  up.release();
  await top.untilCurrent("relay");
});

test("below a link that is down, the last known stays and nothing is current", async () => {
  const { top, lower, high, low } = await threeLevels();
  lower.accept("deep");
  await top.untilMapped("upper/lower/deep");
  low.cut();
  await until("the top to hear of it", () => top.at("upper/lower")?.link.state === "down");
  await top.untilCurrent("upper");
  expect(top.at("upper/lower")).toMatchObject({ current: false, link: { since: 2000, cause: "it left" } });

  high.cut();
  expect(top.lower.map(({ current, link }) => [current, link.state])).toEqual([
    [false, "down"],
    [false, "unknown"],
  ]);
  expect(top.mapped).toEqual(["upper/lower/deep"]);
});

test("the map survives a restart, and a reconnect writes only what has changed", async () => {
  const { top, upper, lower } = await threeLevels();
  for (const id of ["kept", "gone"]) lower.accept(id);
  await top.untilMapped("upper/lower/kept", "upper/lower/gone");
  await top.untilCurrent("upper/lower");
  await top.restart();
  expect(top.mapped).toEqual(["upper/lower/gone", "upper/lower/kept"]);
  expect(top.at("upper/lower")).toMatchObject({ reports: true, current: false, link: { state: "unknown" } });

  lower.remove("gone");
  upper.unread("lower");
  lower.accept("new");
  await upper.untilMapped("lower/kept", "lower/new");
  top.written.length = 0;
  connect(upper, top);
  await until("the store to follow", () => !top.records.has("upper/lower/gone"));
  expect(top.written.sort()).toEqual(["upper/lower/gone", "upper/lower/new"]);
});

test("a relay's branch goes with its key, at every level and from the store", async () => {
  const { top, upper, lower } = await threeLevels();
  lower.accept("deep");
  await top.untilMapped("upper/lower/deep");
  upper.remove("lower");
  await until("the records to go", () => upper.records.size === 0 && top.records.size === 1);
  expect(top.lower.map(({ path }) => path)).toEqual([["upper"]]);
});

test("a relay's word counts only for ids in its scope, also when the scope changes", async () => {
  const { top, upper, lower } = await threeLevels();
  upper.speaksFor = (_relay, id) => id !== "db";
  top.speaksFor = (_relay, id) => id.startsWith("web") || id === "db";
  upper.remove("lower");
  for (const id of ["web1", "db", "mail"]) lower.accept(id);
  connect(lower, upper);
  await top.untilMapped("upper/lower/web1");
  await top.untilCurrent("upper/lower");
  expect(upper.mapped).toEqual(["lower/mail", "lower/web1"]);
  expect(top.lower.flatMap((relay) => [...relay.keys()].map(({ id }) => id))).toEqual(["web1"]);
  expect(top.log.lines).toContainEqual(expect.objectContaining({ relay: "upper", id: "mail", level: "warn" }));

  upper.speaksFor = () => true;
  upper.remove("db");
  await top.untilMapped("upper/lower/web1", "upper/lower/db");
});

test("two keys for one id are a conflict wherever they are, and one key at two relays is not", async () => {
  const { top, upper, lower } = await threeLevels();
  const other = await master("other");
  connect(other, top);
  for (const each of [lower, other]) each.accept("roamer");
  for (const each of [lower, other]) each.accept("twin", each.id);
  for (const each of [top, upper]) each.accept("mine", each.id);
  const { claims } = top.subtree.conflicts;
  await until("two conflicts", () => claims.size === 2);
  expect(Object.fromEntries(claims)).toEqual({
    twin: [
      { path: ["upper", "lower"], finger: fingerOf("lower") },
      { path: ["other"], finger: fingerOf("other") },
    ],
    mine: [
      { path: [], finger: fingerOf("top") },
      { path: ["upper"], finger: fingerOf("upper") },
    ],
  });
  expect(top.mapped).toEqual(["other/roamer", "other/twin", "upper/lower/roamer", "upper/lower/twin"]);
  expect(top.context.warnings.totals.get("different keys claim one id; see brine tree")).toBe(2);
  expect([...(top.at("upper")?.keys() ?? [])].map(({ id }) => id)).toEqual(["lower", "mine"]);

  top.remove("mine");
  other.remove("twin");
  await until("no conflict", () => claims.size === 0);
});

test("a cycle does not grow the map, and is never taken for current", async () => {
  const [a, b, c] = await Promise.all([master("a"), master("b"), master("c")]);
  for (const each of [a, b, c]) each.accept(`of-${each.id}`);
  for (const [lower, upper] of [
    [b, a],
    [c, b],
    [a, c],
  ] as const)
    connect(lower, upper);
  await a.untilMapped("b/of-b", "b/c/of-c");
  await a.untilCurrent("b/c");
  await until("the cycle to close", () => a.at("b/c/a"));
  expect(a.lower.map(({ path, current }) => `${path} ${current}`)).toEqual(["b true", "b,c true", "b,c,a false"]);
  expect([...a.records.keys()].sort()).toEqual(["b", "b/c", "b/c/a", "b/c/of-c", "b/of-b"]);
});

test("while two hosts share a relay's id, neither is relied on", async () => {
  const [top, first, second] = await Promise.all([master("top"), master("relay"), master("relay")]);
  second.accept("web");
  const older = connect(first, top);
  await top.untilCurrent("relay");
  const newer = connect(second, top);
  await top.untilMapped("relay/web");
  expect(top.at("relay")?.current).toBe(false);
  newer.cut();
  expect(older.above.connection.closeReason).toContain("must report anew");
});

test("a stock syndic under the id of a Brine link is not current, and is learned from once that link goes", async () => {
  const [top, relay] = await Promise.all([master("top"), master("relay")]);
  relay.accept("old");
  const { cut } = connect(relay, top);
  await top.untilCurrent("relay");
  top.acceptRelay("relay", "stock");
  expect(top.at("relay")?.current).toBe(false);
  cut();
  expect(top.at("relay")).toMatchObject({ reports: false, complete: false });
  top.subtree.sawBehind("relay", ["new"]);
  await top.untilMapped("relay/old", "relay/new");
});

test("ids behind a stock relay are learned, passed up, kept, and forgotten when long unseen", async () => {
  const { top, upper } = await threeLevels();
  upper.acceptRelay("stock", "stock");
  upper.accept("own");
  upper.subtree.sawBehind("stock", ["old", "busy", "own", "../bad"]);
  upper.subtree.sawBehind("lower", ["reported-instead"]);
  await top.untilMapped("upper/own", "upper/stock/old", "upper/stock/busy");
  expect(top.at("upper/stock")).toMatchObject({ reports: false, current: false });
  expect(top.at("upper/stock")?.whereaboutsOf("old").state).toBe("unknown");

  upper.daysLater = 20;
  await upper.restart();
  upper.subtree.sawBehind("stock", ["busy"]);
  expect(upper.mapped).toEqual(["stock/busy", "stock/old"]);
  upper.daysLater = 40;
  await upper.restart();
  expect(upper.mapped).toEqual(["stock/busy"]);
});

test("a relay that goes back to version 1 keeps only the ids of its minions", async () => {
  const { top, upper, lower, high } = await threeLevels();
  lower.accept("deep");
  await top.untilMapped("upper/lower/deep");
  high.cut();
  connect(upper, top, { version: 1 });
  await top.untilMapped("upper/deep");
  expect(top.lower).toMatchObject([{ reports: false, current: false }]);
  expect([...(top.at("upper")?.keys() ?? [])]).toEqual([]);
});
