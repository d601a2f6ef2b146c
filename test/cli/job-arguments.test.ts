import { expect, test } from "bun:test";
import { parseJobArguments } from "../../src/cli/job-arguments.ts";
import { toJsonLine } from "../../src/cli/output/printer.ts";

const parsed = (...words: string[]): string => toJsonLine(parseJobArguments(words));

test("words are YAML values, and keywords go last", () => {
  expect(parsed("a=1", "1.0", "b={c: [yes]}", "9007199254740993", "a=None")).toBe(
    '[1.0, 9007199254740993, {"__kwarg__": true, "a": null, "b": {"c": [true]}}]',
  );
});

test("shell commands stay as they are", () => {
  const commands = ["echo a: b", "- x", "ls # all", "[ -f x ] && y", "a\nb", "'open", "*"];
  expect(JSON.parse(parsed(...commands))).toEqual(commands);
});

test("a jid stays text", () => {
  expect(parsed("20250101120000123456", "18000101120000123456")).toBe(
    '["20250101120000123456", "18000101120000123456"]',
  );
});
