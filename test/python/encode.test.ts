import { expect, test } from "bun:test";
import { encodeValue } from "../../src/python/encode.ts";
import { Binary, DateTime, decodeValue, Opaque, tuple, type Value } from "../../src/python/value.ts";

const EDGES = [7n, 8n, 15n, 16n, 31n, 32n, 53n, 63n].flatMap((bits) => [2n ** bits - 1n, 2n ** bits, -(2n ** bits)]);

test("a value comes back with its types and its order", () => {
  const value = new Map<Value, Value>([
    ["z", [null, true, false, 1, -0, Number.NaN, 1n, -1n, 2n ** 64n - 1n, ...EDGES]],
    [2n, ["", "é😀", "a".repeat(70_000), new Binary(Buffer.from([0xff]))]],
    ["2", new DateTime("datetime.datetime(2020, 1, 2, 3, 4, 5)", "2020-01-02 03:04:05")],
    [null, new DateTime("datetime.datetime(2020, 1, 2, 3, 4, 5, 60)", "2020-01-02 03:04:05.000060")],
  ]);
  expect([...(decodeValue(encodeValue(value)) as typeof value)]).toEqual([...value]);
});

test("as in Salt, a tuple goes as a list and an int too large for msgpack as its digits", () => {
  expect(decodeValue(encodeValue(tuple([2n ** 64n])))).toEqual(["18446744073709551616"]);
});

test("what Salt could not pack is refused", () => {
  expect(() => encodeValue(["\ud800"])).toThrow("surrogate");
  expect(() => encodeValue(new Opaque("<object>"))).toThrow("<object> cannot be packed");
});
