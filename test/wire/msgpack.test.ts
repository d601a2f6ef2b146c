import { expect, test } from "bun:test";
import fc from "fast-check";
import { pack, packBytes, packInteger, packMap, spliceArray, spliceMap, unpack } from "../../src/wire/msgpack.ts";
import { expectRefusal, hex, join, SEEDED, thrownBy } from "./feed.ts";
import { anyPacked, nested } from "./values.ts";

test("packs plain msgpack, with no records", () => {
  expect(pack([{ a: 1 }, { a: undefined }])).toEqual(hex("92 81 a161 01 81 a161 c0"));
});

test("a packed value does not pin the packer's buffer", () => {
  const big = pack("x".repeat(100_000));
  expect(big.buffer.byteLength).toBe(big.length);
});

test("64-bit integers stay exact integers", () => {
  expect(packInteger(2 ** 51 + 1).subarray(1)).toEqual(hex("0008000000000001"));
  expect(unpack(packInteger(2 ** 51 + 1))).toBe(2 ** 51 + 1);
  expect(unpack(hex("cf ffffffffffffffff"))).toBe(2n ** 64n - 1n);
});

test("a datetime reads as its text", () => {
  expect(unpack(join(hex("c7 18 4e"), "20200102T03:04:05.000000"))).toBe("20200102T03:04:05.000000");
});

test("the decoder's own extensions are out of a peer's reach", () => {
  expectRefusal(() => unpack(hex("d4 72 40 91 a161 01")), "extension 114");
  expectRefusal(() => unpack(hex("d6 ff 00000001")), "extension -1");
});

test("a key named __proto__ sets no prototype", () => {
  const value = unpack(join(hex("81 a9"), "__proto__", hex("81 a161 01"))) as { a?: number };
  expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
  expect(value.a).toBeUndefined();
});

test("decodes a million values and no more", () => {
  const array = (count: number) => join(hex(`dd${count.toString(16).padStart(8, "0")}`), Buffer.alloc(count));
  expect(unpack(array(999_999))).toHaveLength(999_999);
  expectRefusal(() => unpack(array(1_000_000)), "over 1000000 values");
});

test("checks depth before decoding", () => {
  expect(unpack(nested(2))).toEqual([[null]]);
  expectRefusal(() => unpack(nested(100_000)), "nested over");
});

test("whatever cannot be decoded is the peer's fault", () => {
  const bytes = fc.oneof(anyPacked, fc.uint8Array({ maxLength: 12 }).map(join));
  const property = fc.property(bytes, (packed) => {
    expect(["nothing", "PeerError"]).toContain(thrownBy(() => unpack(packed)));
  });
  fc.assert(property, { ...SEEDED, numRuns: 2000 });
});

test.each([0, 15, 16, 70_000])("splices %d packed values", (count) => {
  const numbers = Array.from({ length: count }, (_, index) => index);
  expect(unpack(spliceArray(numbers.map(pack)))).toEqual(numbers);
  expect(unpack(spliceMap(numbers.map((number) => [`k${number}`, pack(number)])))).toEqual(
    Object.fromEntries(numbers.map((number) => [`k${number}`, number])),
  );
});

test("spliced values keep their bytes", () => {
  const one = hex("cb 3ff0000000000000");
  expect(packMap({ a: 1 }, { b: one })).toEqual(join(hex("82 a161 01 a162"), one));
  expect(packBytes(hex("ff c1"))).toEqual(hex("c6 00000002 ff c1"));
});
