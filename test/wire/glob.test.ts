import { expect, test } from "bun:test";
import { compileGlob, compileGlobs } from "../../src/wire/glob.ts";

const IDS = ["web", "web1", "web12", "Web1", "db/1", "w[b"];

test.each([
  ["web", ["web"]],
  ["web*", ["web", "web1", "web12"]],
  ["*1", ["web1", "Web1", "db/1"]],
  ["web?", ["web1"]],
  ["[a-d]*", ["db/1"]],
  ["[!w]*1", ["Web1", "db/1"]],
  ["w[b", ["w[b"]],
  ["", []],
])("%p matches %p", (pattern, matches) => {
  expect(IDS.filter(compileGlob(pattern))).toEqual(matches);
});

test("a list matches what any of its patterns does", () => {
  expect(IDS.filter(compileGlobs(["web", "db*"]))).toEqual(["web", "db/1"]);
  expect(IDS.filter(compileGlobs([]))).toEqual([]);
});

test("a pattern that would stall a regular expression gets its answer", () => {
  const matches = compileGlob(`${"*a".repeat(50)}b`);
  expect([matches("a".repeat(250)), matches(`${"a".repeat(250)}b`)]).toEqual([false, true]);
});
