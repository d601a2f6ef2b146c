import { expect, test } from "bun:test";
import { appendFileSync, cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { isCompiled, ROOT } from "../../src/cli/compiled.ts";
import { run, succeeded } from "../support/command.ts";
import { scratchFolder } from "../support/scratch.ts";

test("brine exec runs as bytecode once that is made, and from its source once that has changed", async () => {
  const root = scratchFolder();
  for (const path of ["src", "scripts", "package.json", "package-lock.json"]) {
    cpSync(join(ROOT, path), join(root, path), { recursive: true });
  }
  mkdirSync(join(root, "node_modules"));
  for (const name of readdirSync(join(ROOT, "node_modules")).filter((name) => !name.startsWith("."))) {
    symlinkSync(join(ROOT, "node_modules", name), join(root, "node_modules", name));
  }
  const exec = () => run([process.execPath, join(root, "src/main.ts"), "exec", "*"]);
  const refused = { code: 64, stderr: expect.stringContaining("FUNCTION is missing") };

  expect(isCompiled(root, "exec")).toBe(false);
  succeeded(await run([process.execPath, join(root, "scripts/compile.ts")]));
  expect(isCompiled(root, "exec")).toBe(true);
  expect(await exec()).toMatchObject(refused);

  appendFileSync(join(root, "src/jobs/tally.ts"), 'console.log("changed");\n');
  expect(await exec()).toMatchObject({ ...refused, stdout: "changed\n" });
}, 120_000);
