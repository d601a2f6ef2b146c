import { expect, test } from "bun:test";
import { printable } from "../../src/cli/output/printable.ts";
import { toJsonLine } from "../../src/cli/output/printer.ts";
import { pack } from "../../src/wire/msgpack.ts";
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
