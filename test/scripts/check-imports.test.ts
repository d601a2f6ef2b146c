import { expect, test } from "bun:test";
import { join } from "node:path";
import { scratchFolder, writeFiles } from "../support/scratch.ts";

const SCRIPT = join(import.meta.dir, "../../scripts/check-imports.ts");
const PARTS = ["io", "wire", "flow", "store", "link", "fleet", "jobs", "content", "exec", "control", "roles", "cli"];

/** Returns the complaints, having checked that the exit status agrees with them. */
function check(files: Record<string, string>, below = ""): string[] {
  const folder = scratchFolder();
  writeFiles(folder, files);
  const { exitCode, stderr } = Bun.spawnSync([process.execPath, SCRIPT, join(folder, below)]);
  const lines = String(stderr).split("\n").filter(Boolean);
  expect(exitCode).toBe(lines.length > 0 ? 1 : 0);
  return lines;
}

const importsOf = (parts: string[], up = "..") => parts.map((part) => `import "${up}/${part}/a.ts";`).join("\n");

test("each part may import all before it, and config and observe", () => {
  const files = PARTS.map((part, index) => [
    `${part}/a.ts`,
    importsOf([...PARTS.slice(0, index), "config", "observe"]),
  ]);
  const main = `#!/usr/bin/env bun\n${importsOf(PARTS, ".")}\nimport "node:fs"; import "zod"; import "../package.json";`;
  const shared = { "config/a.ts": importsOf(["observe"]), "observe/a.ts": "" };
  expect(check({ ...Object.fromEntries(files), ...shared, "main.ts": main })).toEqual([]);
});

test("no part may import the next", () => {
  const files = PARTS.map((part, index) => [`${part}/a.ts`, importsOf(PARTS.slice(index + 1, index + 2))]);
  const more = { "cli/b.ts": 'import "../main.ts";', "config/a.ts": importsOf(["roles"]) };
  const problems = check({ ...Object.fromEntries(files), ...more });
  expect(problems).toHaveLength(PARTS.length + 1);
  expect(problems).toContain(
    "io/a.ts imports wire/a.ts, but wire comes after io: declare an interface in io, and let the role supply it",
  );
});

test("every form of import counts, type-only ones too", () => {
  const forms = [
    'import { unused } from "PATH";',
    'import type { A } from "PATH";',
    'import type A from "PATH";',
    'import type * as A from "PATH";',
    'import {\n  type A,\n  type B,\n} from "PATH";',
    'import A, { type B } from "PATH";',
    'export * from "PATH";',
    'export type * from "PATH";',
    'export type { A } from "PATH";',
    'export { type A } from "PATH";',
    'const later = () => import("PATH");',
    'type A = import("PATH").A;',
    'const a = require("PATH");',
  ];
  const files = forms.map((form, index) => [`store/deep/${index}.ts`, form.replace("PATH", "../../link/a.ts")]);
  const blamed = check(Object.fromEntries(files)).map((line) => Number(line.match(/^store\/deep\/(\d+)/)?.[1]));
  expect(forms.filter((_, index) => !blamed.includes(index))).toEqual([]);
});

test("comments, strings and local types are not imports", () => {
  const source = `
    // import "../cli/a.ts";
    /** As in import("../cli/a.ts"). */
    const text = 'import type { A } from "../cli/a.ts"';
    export type B = { from: string };
    type C = 1;
    export type { C };`;
  expect(check({ "io/a.ts": source })).toEqual([]);
});

test("a cycle is named in full, through types, config or paths without an ending, and a diamond is none", () => {
  expect(
    check({
      "config/a.ts": 'import "../io/a.ts";',
      "io/a.ts": 'import "../config/a.ts";',
      "flow/a.ts": 'import "./b.ts";',
      "flow/b.ts": 'import type { C } from "./c";',
      "flow/c/index.ts": 'import "../b.js";',
      "link/a.ts": 'import "./b.ts"; import "./c.ts";',
      "link/b.ts": 'import "./c.ts";',
      "link/c.ts": "",
    }),
  ).toEqual([
    "a cycle of imports: config/a.ts -> io/a.ts -> config/a.ts",
    "a cycle of imports: flow/b.ts -> flow/c/index.ts -> flow/b.ts",
  ]);
});

test.each([
  [{ "utils/a.ts": "" }, "", "utils/a.ts is in no known part"],
  [{ "cli/a.ts": 'import "../../test/a.ts";' }, "", "cli/a.ts imports ../test/a.ts, which is outside"],
  [{ "io/a.ts": "import {" }, "", "io/a.ts cannot be read"],
  [{ "notes.md": "" }, "", "holds no TypeScript files"],
  [{}, "missing", "does not exist"],
])("%j is refused", (files, below, complaint) => {
  expect(check(files, below)).toEqual([expect.stringContaining(complaint)]);
});
