import { expect, test } from "bun:test";
import { version } from "../../package.json";
import { run } from "../support/command.ts";
import { BRINE } from "../support/host.ts";
import { MasterHost } from "../support/master-host.ts";
import { writeFiles } from "../support/scratch.ts";

const brine = (...words: string[]) => run([...BRINE, ...words]);

test("--version", async () => {
  expect(await brine("--version")).toMatchObject({ code: 0, stdout: `brine ${version}\n` });
});

test("--help lists the commands", async () => {
  expect((await brine("--help")).stdout).toMatch(/^ +key +List, accept/m);
});

test("a command's help has no colour in a pipe", async () => {
  const { code, stdout } = await brine("key", "-h");
  expect(code).toBe(0);
  expect(stdout).toContain("-a, --accept=<glob>");
  expect(stdout).not.toContain("\x1b");
});

test.each(["exec", "key", "run", "tree", "master"])("the help of %s is left-aligned in 100 columns", async (name) => {
  const lines = (await brine(name, "--help")).stdout.split("\n");
  expect(lines.filter((line) => line.length > 100)).toEqual([]);
  expect(lines).toContainEqual(expect.stringMatching(/^ {2}-c, --config-dir=<dir> +Salt's config folder/));
});

test("help lists a flag's choices", async () => {
  expect((await brine("tree", "--help")).stdout).toMatch(/--state=<choice> .*: up, down or unknown\n/);
});

test("a flag before the command is told its place", async () => {
  const { code, stderr } = await brine("-c", "/etc/salt", "exec");
  expect([code, stderr]).toEqual([64, expect.stringContaining("the command comes first, as in: brine exec -c")]);
});

test("a mistake on the command line is one line, with Salt's exit code", async () => {
  expect(await brine("kye")).toMatchObject({ code: 64, stderr: "brine: no such command: kye (see brine --help)\n" });
});

test("a mistake in the config has no stack", async () => {
  const { code, stderr } = await run([...BRINE, "key"], { env: { SALT_CONFIG_DIR: "/no/such/folder" } });
  expect(code).toBe(1);
  expect(stderr).toMatch(/^brine key: \/no\/such\/folder: no such config folder\n$/);
});

const LARGE = "x".repeat(8_000_000);

function printLargeKeyInto(reader: string) {
  const master = new MasterHost({ software: "brine" });
  writeFiles(master.pkiDir, { "minions/web": LARGE });
  return run([
    "sh",
    "-c",
    `{ "$@"; echo "exit $?" >&2; } | ${reader}`,
    "sh",
    ...BRINE,
    "key",
    "-P",
    "-c",
    master.configDir,
  ]);
}

test("large output arrives whole through a pipe", async () => {
  const { stdout, stderr } = await printLargeKeyInto("wc -c");
  expect([Number(stdout), stderr]).toEqual([`Accepted Keys:\nweb:  ${LARGE}\n`.length, "exit 0\n"]);
});

test("a reader that leaves early is no error", async () => {
  expect(await printLargeKeyInto("head -n 1")).toMatchObject({ stdout: "Accepted Keys:\n", stderr: "exit 0\n" });
});
