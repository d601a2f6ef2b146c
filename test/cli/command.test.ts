import { expect, test } from "bun:test";
import { defineCommand, UsageError } from "../../src/cli/command.ts";

async function parse(...words: string[]): Promise<unknown> {
  let seen: unknown;
  await defineCommand({
    meta: { name: "try", description: "" },
    args: {
      target: { type: "positional", required: true },
      fun: { type: "positional" },
      timeout: { type: "string", alias: "t", default: "5" },
      list: { type: "boolean", alias: "L" },
      out: { type: "enum", options: ["nested", "json", "yaml"], alias: "output" },
    },
    async run(invocation) {
      seen = invocation;
      return 0;
    },
  }).execute(words);
  return seen;
}

test("flags that are not given have their defaults", async () => {
  expect(await parse("*")).toEqual({
    flags: { target: "*", fun: undefined, timeout: "5", list: false, out: undefined },
    positionals: ["*"],
  });
});

test("flags may come anywhere, grouped or by an alias", async () => {
  expect(await parse("web", "-Lt9", "cmd.run", "ls", "--output=json")).toEqual({
    flags: { target: "web", fun: "cmd.run", timeout: "9", list: true, out: "json" },
    positionals: ["web", "cmd.run", "ls"],
  });
});

test("negative numbers, and all words after --, are not flags", async () => {
  expect(await parse("web", "-5", "-t", "-1", "-.5", "--", "-L", "--help")).toMatchObject({
    flags: { timeout: "-1", list: false },
    positionals: ["web", "-5", "-.5", "-L", "--help"],
  });
});

test.each([
  [["--bogus", "web"], "no such option: --bogus"],
  [["-x", "web"], "no such option: -x"],
  [["--constructor", "web"], "no such option: --constructor"],
  [["--target", "web"], "no such option: --target"],
  [["web", "-t"], "-t needs a value"],
  [["web", "--timeout", "-L"], "--timeout needs a value"],
  [["web", "--list=no"], "--list takes no value"],
  [["web", "--out=xml"], '--out takes nested, json or yaml, not "xml"'],
  [[], "TARGET is missing"],
])("%j is refused", async (words, message) => {
  await expect(parse(...words)).rejects.toEqual(new UsageError(message));
});

test("a command that declares no positional takes none", async () => {
  const command = defineCommand({ meta: { name: "try", description: "" }, args: {}, run: async () => 3 });
  expect(await command.execute([])).toBe(3);
  await expect(command.execute(["stray"])).rejects.toThrow('unexpected argument "stray"');
});
