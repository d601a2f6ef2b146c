import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { printable } from "../../src/cli/output/printable.ts";
import { toJsonLine } from "../../src/cli/output/printer.ts";
import { loadMaster } from "../../src/config/load.ts";
import { OUTPUTTERS, STATE_OUTPUTS } from "../../src/config/output.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { float, map, printed } from "./packed.ts";

test("nested output sorts keys and indents by four", () => {
  expect(printed(pack({ web: { b: ["one\ntwo", { c: null }], a: true } })).split("\n")).toEqual([
    "web:",
    "    ----------",
    "    a:",
    "        True",
    "    b:",
    "        - one",
    "          two",
    "        |_",
    "          ----------",
    "          c:",
    "              None",
  ]);
});

test("a failure has its id in red", () => {
  expect(printed(pack({ web: "no" }), { "force-color": true }, { failed: true })).toBe(
    "\x1b[0;31mweb\x1b[0;0m:\n    \x1b[0;32mno\x1b[0;0m",
  );
});

test("JSON keeps floats, key order and bytes", () => {
  const packed = map([
    [pack("z"), float(1)],
    [pack(7), pack(2n ** 64n - 1n)],
    [pack(Buffer.of(0xfe)), Buffer.of(0xa1, 0xff)],
  ]);
  expect(toJsonLine(packed)).toBe(String.raw`{"z": 1.0, "7": 18446744073709551615, "b'\\xfe'": "b'\\xff'"}`);
});

test("no control character reaches the terminal", () => {
  const hostile = { "a\x1b[2J\nb": "\x1b]0;x\x07\x9b\x7f" };
  expect(printed(pack(hostile))).toBe("a\\x1b[2J\\x0ab:\n    ?]0;x\\x07\\x9b\\x7f");
  expect(toJsonLine(pack(hostile))).toBe(String.raw`{"a\u001b[2J\nb": "\u001b]0;x\u0007\u009b\u007f"}`);
  expect(printable("a\tb\r\0é")).toBe("a\tb\\x0d\\x00é");
});

test("a value that is cut short is an error", () => {
  expect(() => printed(pack({ web: "text" }).subarray(0, -1))).toThrow("cut short");
});

test("the indent must be a number", () => {
  expect(() => printed(pack(1), { "out-indent": "wide" })).toThrow('--out-indent takes a number of spaces, not "wide"');
});

const state = (fields: object) => ({ result: true, comment: "", changes: {}, __run_num__: 0, ...fields });
const RUN = pack({
  web: {
    "file_|-motd_|-/etc/motd_|-managed": state({}),
    "cmd_|-build_|-make_|-run": state({ result: false, __run_num__: 1 }),
  },
});
const highstate = { out: "highstate" };

test("no outputter lets a control character through, wherever it stands", () => {
  const bad = "a\x1b[2J\x1b]0;x\x07\x9b\x7f\bb\rc";
  const fields = { comment: bad, changes: { [bad]: bad }, warnings: [bad], data: { [bad]: bad }, start_time: bad };
  const key = [bad, bad, `${bad}2`, bad].join("_|-");
  const runs = [
    { [key]: state({ ...fields, duration: bad, result: bad }) },
    { [key]: state({ changes: bad }), unordered: { [bad]: bad } },
    { [key]: state({ name: "state.orch", changes: bad }) },
    [bad],
    bad,
  ];
  for (const packed of [...runs.map((run) => pack({ [bad]: run })), pack(bad)]) {
    for (const out of [...OUTPUTTERS, "no_return"]) {
      for (const state_output of STATE_OUTPUTS) {
        const text = printed(packed, {}, { out, settings: { state_output, strip_colors: false } });
        expect([out, text]).toEqual([out, expect.stringMatching(/^[\t\n\P{Cc}]+$/u)]);
      }
    }
  }
});

test("strip_colors: False passes colours, and no other escape", () => {
  const packed = pack("\x1b[1;31mred\x1b[2J");
  expect(printed(packed)).toBe("?[1;31mred?[2J");
  expect(printed(packed, {}, { settings: { strip_colors: false } })).toBe("\x1b[1;31mred?[2J");
});

test("the flag beats the setting, and the setting beats a return's own outputter", () => {
  const [packed, settings] = [pack({ web: true }), { output: "txt" } as const];
  expect(printed(packed, {}, { out: "yaml" })).toBe("web: true");
  expect(printed(packed, {}, { out: "yaml", settings })).toBe("web: True");
  expect(printed(packed, { out: "raw" }, { out: "yaml", settings })).toBe("{'web': True}");
  expect(printed(packed, { out: "quiet" })).toBe("");
  expect(printed(pack({ a: [1, 2], b: "c" }), { out: "newline_values_only" })).toBe("1\n2\nc");
});

test("a minion cannot hide its return, nor name an outputter that there is not", () => {
  for (const out of ["quiet", "grains", "constructor"])
    expect(printed(pack({ web: 1 }), {}, { out })).toBe("web:\n    1");
});

test("--out=highstate is for state runs only", () => {
  expect(printed(RUN, { out: "highstate" })).toContain("Summary for web");
  expect(printed(pack({ web: { os: "Debian" } }), { out: "highstate" })).toBe(printed(pack({ web: { os: "Debian" } })));
});

test("a return that does not fit its outputter is shown nested", () => {
  const misfits = [{ "a_|-b_|-c_|-d": { result: true, __run_num__: 0 } }, { "no parts": state({}) }];
  for (const packed of [...misfits.map((web) => pack({ web })), pack([1])]) {
    expect(printed(packed, {}, highstate)).toBe(printed(packed));
  }
  expect(printed(RUN, { "state-output": "terse" }, { ...highstate, settings: { state_tabular: "{9}" } })).toBe(
    printed(RUN),
  );
});

test("a minion may be called data or return", () => {
  expect(printed(pack({ data: ["no such sls"] }), {}, highstate)).toStartWith("data:\n    Data failed to compile:");
});

test("flags and the job's keywords choose which states are shown", () => {
  const ids = (text: string) => [...text.matchAll(/ID: (\w+)/g)].map(([, id]) => id);
  expect(ids(printed(RUN, {}, highstate))).toEqual(["motd", "build"]);
  expect(ids(printed(RUN, { "state-verbose": "False" }, highstate))).toEqual(["build"]);
  expect(ids(printed(RUN, { "output-diff": true }, highstate))).toEqual(["build"]);
  const arg = pack([{ __kwarg__: true, exclude: "False," }]);
  expect(ids(printed(RUN, { "state-output": "filter" }, { ...highstate, arg }))).toEqual(["motd"]);
  expect(() => printed(RUN, { "state-verbose": "maybe" })).toThrow('--state-verbose takes True or False, not "maybe"');
});

test("--out-file replaces what the file held, unless it is to be kept", () => {
  const file = join(scratchFolder(), "out");
  for (const text of ["one", "two"]) expect(printed(pack(text), { "out-file": file })).toBe("");
  printed(pack("three"), { "out-file": file, "out-file-append": true });
  expect(readFileSync(file, "utf8")).toBe("two\nthree\n");
  expect(() => printed(RUN, { "out-file": join(file, "below") })).toThrow("--out-file cannot be written");
});

test("an output setting that Brine cannot use is named, and stops no daemon", () => {
  const folder = scratchFolder();
  writeFiles(folder, { master: "output: table\nstate_output: Terse_id\nstate_output_terse: [True, None]\n" });
  const { settings, ignored } = loadMaster(folder);
  expect(settings).toMatchObject({ output: undefined, state_output: "terse_id", state_output_terse: ["True", "None"] });
  expect(ignored.map(({ setting }) => setting)).toEqual(["output"]);
});
