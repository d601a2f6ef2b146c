import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ShellCommand } from "../../src/io/io.ts";
import { processes } from "../../src/io/processes.ts";
import { scratchFolder } from "../support/scratch.ts";
import { until } from "../support/until.ts";

async function shell(command: string, options: Partial<ShellCommand> = {}) {
  const defaults = { shell: "/bin/sh", cwd: undefined, env: {}, outputBytesMax: 1000 };
  const result = await processes.shell({ ...defaults, command, signal: new AbortController().signal, ...options });
  return { ...result, output: result.output.toString() };
}

test("keeps both streams in the order written, and the exit status", async () => {
  expect(await shell("echo 1; echo 2 >&2; echo 3; exit 7")).toEqual({ output: "1\n2\n3\n", bytesCut: 0, status: 7 });
});

test("runs in the folder and with the variables given", async () => {
  const cwd = scratchFolder();
  const { output } = await shell('pwd; echo "$ADDED"; echo "$PATH"', { cwd, env: { ADDED: "a b" } });
  expect(output).toBe(`${cwd}\na b\n${process.env.PATH}\n`);
  await expect(shell("true", { cwd: join(cwd, "absent") })).rejects.toThrow("ENOENT");
});

test("counts the output past the limit, and lets the command finish", async () => {
  const result = await shell("printf start; head -c 1000000 /dev/zero", { outputBytesMax: 5 });
  expect(result).toEqual({ output: "start", bytesCut: 1_000_000, status: 0 });
});

// The child holds the output pipe, so there is no result until it has gone too.
test.each([
  ["ends a command and its child", "", -15],
  ["kills those that ignore SIGTERM", "trap '' TERM;", -9],
])(
  "aborting %s",
  async (_name, prelude, status) => {
    const cwd = scratchFolder();
    const abort = new AbortController();
    const result = shell(`${prelude} sleep 60 & : > started; wait`, { cwd, signal: abort.signal });
    await until("the command to start", () => existsSync(join(cwd, "started")));
    abort.abort();
    expect((await result).status).toBe(status);
  },
  30_000,
);
