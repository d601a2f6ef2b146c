import { afterAll, beforeAll, expect, test } from "bun:test";
import { userInfo } from "node:os";
import { join } from "node:path";
import { defineCommand, UsageError } from "../../src/cli/command.ts";
import { execFlags } from "../../src/cli/exec/flags.ts";
import { packLoad } from "../../src/cli/exec/load.ts";
import { type Options, readOptions } from "../../src/cli/exec/options.ts";
import { renderBar } from "../../src/cli/exec/terminal.ts";
import { toJsonLine } from "../../src/cli/output/printer.ts";
import { unpack } from "../../src/wire/msgpack.ts";
import { matrix } from "../interop/fleet.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { Reference } from "../wire/reference.ts";

interface Read {
  options: Options;
  load: Buffer;
  warnings: string[];
}

function read(...words: string[]): Promise<Read> {
  return new Promise((resolve, reject) => {
    const command = defineCommand({
      meta: { name: "exec", description: "" },
      args: execFlags,
      async run({ flags, positionals }) {
        const warnings: string[] = [];
        const options = readOptions(flags);
        resolve({ options, load: packLoad(flags, positionals, (text) => warnings.push(text)), warnings });
        return 0;
      },
    });
    command.execute(words).catch(reject);
  });
}

const PING = ["*", "test.ping"];

// biome-ignore format: a table
test.each([
  [[], "TARGET is missing"],
  [["*"], "FUNCTION is missing"],
  [["--sumary", ...PING], "no such option: --sumary; did you mean --summary?"],
  [["-E", "-L", ...PING], "--pcre and --list cannot be used together"],
  [["--async", "--static", ...PING], "--async and --static cannot be used together"],
  [["-b", "2", "--ttl", "60", ...PING], "--ttl and --batch cannot be used together"],
  [["--failhard", ...PING], "--failhard needs --batch or --batch-safe-limit"],
  [["--return_config", "x", ...PING], "--return-config needs --return"],
  [["-b", "0", ...PING], '--batch takes a number of minions above 0, or a share such as 10%, not "0"'],
  [["-b", "101%", ...PING], "--batch takes"],
  [["-b", "1.2.3%", ...PING], "--batch takes"],
  [["--subset", "0", ...PING], "--subset takes a whole number, 1 or more"],
  [["-l", "loud", ...PING], "--log-level takes one of"],
  [["--delimiter=", ...PING], "--delimiter cannot be empty"],
  [["README.md", "docs", "test.ping"], '"docs" is not a function such as test.ping; is the target in quotes?'],
  [["*", "test.ping,"], '"" is not a function such as test.ping, in "test.ping,"'],
  [["*", "test.ping,test.echo", "a"], '2 functions need 1 "," between their arguments, and there are 0 ","'],
  [["*", "test.ping,test.echo", "a,b,c"], 'there are 2 ","'],
  [["-d", "*", "a", "b"], "--doc takes one module or function at a time"],
  [["--metadata", "{a: [1}", ...PING], "at character 7, after {a: [1"],
  [["--executor-opts", "fast", ...PING], '--executor-opts takes a map such as "{name: value}": "fast" is not one'],
  [["--module-executors", "[a, b", ...PING], "--module-executors takes a name, or a list"],
  [["*", "state.apply", 'pillar={"a": 1'], 'at character 8, after {"a": 1'],
])("%j is refused", async (words, message) => {
  const error = await read(...words).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
});

test("the flags that minions act on are in the job", async () => {
  const { load } = await read(
    ...["-G", "--delimiter", "|", "os|Deb*", "state.apply", "pillar={a: 1}", "--metadata", "{by: me}", "--start-event"],
    ...["--return", "redis", "--return_config", "alt", "--return_kwargs", "{db: 1}", "-l", "quiet"],
    ...["--module-executors", "[splay, direct_call]", "--executor-opts", "{splaytime: 5}"],
  );
  expect(unpack(load)).toEqual({
    ...{ fun: "state.apply", arg: [{ __kwarg__: true, pillar: { a: 1 } }] },
    ...{ tgt: "os|Deb*", tgt_type: "grain", delimiter: "|", metadata: { by: "me" }, start_event: true },
    ...{ ret: "redis", ret_config: "alt", ret_kwargs: { db: 1 } },
    ...{ module_executors: ["splay", "direct_call"], executor_opts: { splaytime: 5 } },
  });
});

test("--behind is one word of a compound target, whatever it holds", async () => {
  const { load } = await read("--behind", "dc 1*", "test.ping");
  expect(unpack(load)).toMatchObject({ tgt: ["B@dc 1*"], tgt_type: "compound" });
});

test("what Salt lets pass is sent as Salt sends it, with a remark if it looks like a slip", async () => {
  const { load, warnings } = await read("*", "test.arg", "a=1", "a=2", 'env={"x": 1', "[ -f x ] && y", "{{ id }} {");
  expect(unpack(load)).toMatchObject({ arg: ["[ -f x ] && y", "{{ id }} {", { a: 2, env: '{"x": 1' }] });
  expect(warnings).toEqual([
    "a= is given more than once, and the last counts",
    expect.stringMatching(/^env= is not valid YAML, and is sent as text: .*, at character 8/),
  ]);
});

test.each([
  ["{a", 1],
  ["[a", 1],
  ["{a,b}.conf", 0],
  ["[ab]*", 0],
])("the argument %s draws %d remarks", async (word, count) => {
  expect((await read("*", "test.arg", word)).warnings).toHaveLength(count);
});

test.each([
  ["3", 10, 3],
  ["25%", 10, 2],
  ["%50", 10, 5],
  ["0.5%", 10, 1],
  ["100%", 7, 7],
])("-b %s of %d is %d", async (size, total, expected) => {
  expect((await read("-b", size, ...PING)).options.batch?.(total)).toBe(expected);
});

test("the progress bar fits any terminal", () => {
  expect(renderBar({ done: 1, total: 4, detail: "1 failed" }, 25)).toBe("[##------] 1/4, 1 failed");
  expect(renderBar({ done: 0, total: 0, detail: "" }, 8)).toBe("[-----]");
});

// biome-ignore format: a table
const COMMAND_LINES = [
  ...["-E", "-G", "-P", "--grain-pcre", "-I", "-J", "-S", "-C", "-N", "-R"].map((flag) => [flag, "a:b c", "test.ping"]),
  ...["a", "a,b", "a, b", "a b"].map((ids) => ["-L", ids, "test.ping"]),
  ["-EL", "a", "test.ping"],
  ["*", "test.arg", "a=1", "b=2", "c=[3]", "4", "--no-parse", "a, c"],
  ["*", "test.arg", "a=1", "a=2", "{a: 1", "b=[1,"],
  ...[
    [], [","], ["1", ",", "a=2"], ["1,", "2"], ["1,2"], [",2"], ["[1,2]", ",", "3"], ["[1,2]"], ["1", ",", "2", ",", "3"],
    ["", ",", ""], ["a,b", "::", "c,d", "--args-separator", "::"], ["a::b", "--args-separator=::"], ["1", "2"],
  ].map((words) => ["*", "test.arg,test.echo", ...words]),
  ["*", "a.b,c.d,e.f", ",", ","], ["*", "a.b,c.d,e.f", ",,"], ["*", "a.b,c.d,e.f", "1,2", ",", "3"],
  ["-d"], ["-d", "web"], ["-d", "web", "test.ping"], ["-d", "web", "sys.doc", "test"], ["-d", "web", "a", "b"],
];

for (const release of matrix<Release>({ full: [...RELEASES], covering: ["3008.4"] })) {
  await describeWithSalt(`beside the command line of Salt ${release}`, [release], () => {
    const folder = scratchFolder();
    let salt: Reference;
    beforeAll(() => {
      writeFiles(folder, { master: `root_dir: ${folder}\nuser: ${userInfo().username}\n` });
      salt = new Reference([stockProgram(release, "python"), join(import.meta.dir, "exec-reference.py")]);
    });
    afterAll(() => salt.stop());

    test("the same words give the same job, or an error in both", async () => {
      for (const words of COMMAND_LINES) {
        const stock = await salt.call<Buffer | null>("job", folder, words);
        const ours = await read(...words).catch((error) =>
          error instanceof UsageError ? null : Promise.reject(error),
        );
        expect([words, ours && toJsonLine(ours.load)]).toEqual([words, stock && toJsonLine(stock)]);
      }
    });
  });
}
