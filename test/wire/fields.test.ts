import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { bytesOf, entriesOf, Fields, itemsOf, kindOf, textOf } from "../../src/wire/fields.ts";
import { DEPTH_MAX } from "../../src/wire/scan.ts";
import { expectRefusal, hex, join, SEEDED } from "./feed.ts";
import { anyPacked, FORMATS, nested, smallMap, str } from "./values.ts";

const read = (packed: Buffer): Fields => new Fields(packed, "the load");

const keysOf = (fields: Fields) => [...fields].map(([key]) => key);

describe("reading", () => {
  const fields = read(
    smallMap(
      ["id", str("wéb")],
      ["sealed", hex("a2 ff c1")],
      ["bin", hex("c4 02 6869")],
      ["half", hex("cb 3fe0000000000000")],
      ["serial", hex("cf 0008000000000001")],
      ["inner", smallMap(["a", hex("01")])],
      ["nil", hex("c0")],
    ),
  );

  test("str and bin are alike, and bytes that are not UTF-8 survive", () => {
    expect([fields.needText("id"), fields.needText("bin")]).toEqual(["wéb", "hi"]);
    expect([fields.needBytes("sealed"), fields.needBytes("bin")]).toEqual([hex("ff c1"), hex("6869")]);
    expect(read(hex("81 c4 01 61 07")).number("a")).toBe(7);
  });

  test("numbers and nested maps", () => {
    expect([fields.number("half"), fields.number("serial")]).toEqual([0.5, 2 ** 51 + 1]);
    expect(fields.needFields("inner").value("a")).toBe(1);
  });

  test.each(["absent", "nil"])("a field that is %s has no text, bytes, number or map", (key) => {
    expect([fields.text(key), fields.bytes(key), fields.number(key), fields.fields(key)]).toEqual(
      Array(4).fill(undefined),
    );
    for (const need of ["needText", "needBytes", "needFields"] as const) {
      expectRefusal(() => fields[need](key), `the load has no valid "${key}"`);
    }
  });

  test("nil is told from absent", () => {
    expect([fields.has("nil"), fields.kind("nil"), fields.value("nil")]).toEqual([true, "nil", null]);
    expect([fields.has("no"), fields.kind("no"), fields.value("no")]).toEqual([false, undefined, undefined]);
  });

  test("of repeated keys the last counts", () => {
    const repeated = read(smallMap(["id", str("first")], ["id", str("last")]));
    expect([repeated.text("id"), repeated.value("id")]).toEqual(["last", "last"]);
  });

  test("loose values", () => {
    expect([textOf(str("a")), bytesOf(hex("c4 01 ff")), kindOf(hex("90"))]).toEqual(["a", hex("ff"), "array"]);
    expect([textOf(hex("01")), bytesOf(hex("80")), kindOf(hex(""))]).toEqual([undefined, undefined, undefined]);
  });
});

describe("refusing", () => {
  test("anything but one whole map", () => {
    const packed = smallMap(["a", str("value")], ["b", hex("92 01 02")]);
    expect(keysOf(read(packed))).toEqual(["a", "b"]);
    for (let cut = 1; cut < packed.length; cut++) expectRefusal(() => read(packed.subarray(0, cut)), "cut short");
    expectRefusal(() => read(join(packed, hex("c0"))), "stray bytes follow the load");
    expectRefusal(() => read(hex("90")), "the load is not a map");
    expectRefusal(() => read(hex("")), "the load is not a map");
  });

  test("too many fields, from the head", () => {
    expect(read(join(hex("df 00010000"), Buffer.alloc(2 * 65_536, 0xa0))).text("")).toBe("");
    expectRefusal(() => read(hex("df 00010001")), "over 65536 fields");
  });

  test("a bad value that nobody asks for", () => {
    expect(read(smallMap(["return", nested(DEPTH_MAX - 1)])).has("return")).toBe(true);
    expectRefusal(() => read(smallMap(["return", nested(DEPTH_MAX + 1)])), "nested over");
    expectRefusal(() => read(smallMap(["return", hex("d4 72 40")])), "is not Salt's");
  });
});

describe("rewrite", () => {
  test.each(FORMATS)("passes %s on unchanged", (_name, _kind, value) => {
    const load = read(smallMap(["tok", str("secret")], ["return", value], ["id", str("old")]));
    expect(load.rewrite(["tok"], { id: str("new") })).toEqual(smallMap(["return", value], ["id", str("new")]));
  });

  test("keeps the bytes and order of all that is neither dropped nor set", () => {
    const key = fc.constantFrom("a", "b", "c", "d", "toString", "__proto__");
    const entries = (maxLength: number) => fc.array(fc.tuple(key, anyPacked), { maxLength });
    const property = fc.property(entries(10), fc.array(key, { maxLength: 2 }), entries(2), (before, drop, setting) => {
      const set = new Map(setting);
      const kept = before.filter(([name]) => !drop.includes(name) && !set.has(name));
      expect(read(smallMap(...before)).rewrite(drop, Object.fromEntries(set))).toEqual(smallMap(...kept, ...set));
    });
    fc.assert(property, SEEDED);
  });

  test("keeps keys that are not text, and drops a key sent as bin", () => {
    expect(read(hex("83 01 c2 c403746f6b c0 c0 c3")).rewrite(["tok"])).toEqual(hex("82 01 c2 c0 c3"));
  });

  test("widens the head at sixteen fields", () => {
    const entries = Array.from({ length: 15 }, (_, index) => [`k${index}`, hex("01")] as const);
    const widened = read(read(smallMap(...entries)).rewrite([], { last: hex("02") }));
    expect(keysOf(widened)).toEqual([...entries.map(([key]) => key), "last"]);
  });
});

describe("walking", () => {
  test("yields each item and entry as it was packed", () => {
    const values = FORMATS.map(([, , packed]) => packed);
    expect([...itemsOf(join(Buffer.of(0xdc, 0, values.length), ...values), "a list")]).toEqual(values);
    const entries = values.map((value): [Buffer, Buffer] => [value, hex("c3")]);
    expect([...entriesOf(join(Buffer.of(0xde, 0, values.length), ...entries.flat()), "a map")]).toEqual(entries);
  });

  test("one walk can run inside another", () => {
    const rows = itemsOf(hex("92 92 01 02 91 03"), "rows").map((row) => [...itemsOf(row, "a row")]);
    expect([...rows]).toEqual([[hex("01"), hex("02")], [hex("03")]]);
  });

  test("refuses the wrong kind, and a count that the bytes do not bear out", () => {
    expectRefusal(() => [...itemsOf(hex("80"), "the batch")], "the batch is not a");
    expectRefusal(() => [...entriesOf(hex("df ffffffff 01 02"), "the batch")], "cut short");
  });
});

test("many keys drop the same fields as a few do", () => {
  const kept: [string, Buffer] = ["kept", hex("02")];
  const fields = read(smallMap(["wéb", hex("01")], kept, ["", hex("03")], ["wéb", hex("04")]));
  const absent = Array.from({ length: 100 }, (_, index) => `absent${index}`);
  for (const more of [[], absent])
    expect(fields.rewrite(["wéb", "", "wéb", ...more])).toEqual(read(smallMap(kept)).rewrite([]));
});
