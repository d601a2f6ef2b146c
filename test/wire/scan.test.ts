import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { countValues, DEPTH_MAX, newHead, readHead, Scanner, skipValue } from "../../src/wire/scan.ts";
import { expectRefusal, hex, join, SEEDED } from "./feed.ts";
import { anyPacked, FORMATS, nested } from "./values.ts";

test.each(FORMATS)("finds the kind and the end of %s", (_name, kind, packed) => {
  const head = newHead();
  expect(readHead(packed, 0, head)).toBe(true);
  expect(head.kind).toBe(kind);
  expect(skipValue(join(hex("c1"), packed, hex("c1")), 1)).toBe(1 + packed.length);
  for (let cut = 0; cut < packed.length; cut++) expectRefusal(() => skipValue(packed.subarray(0, cut), 0), "cut short");
});

test("a scan goes on from any byte, and stops at the value's end", () => {
  const property = fc.property(anyPacked, (packed) => {
    const scanner = new Scanner();
    for (let cut = 0; cut < packed.length; cut++) {
      expect(scanner.advance(packed.subarray(0, cut), packed.length)).toBe(false);
    }
    expect(scanner.advance(join(packed, hex("c1")), packed.length)).toBe(true);
    expect(scanner.at).toBe(packed.length);
  });
  fc.assert(property, SEEDED);
});

test("counts containers, keys and values", () => {
  expect(countValues(hex("82 a161 92 01 02 a162 80"))).toBe(7);
  expectRefusal(() => countValues(hex("01 02")), "stray bytes");
});

describe("limits", () => {
  test.each([
    ["str", "db", 95],
    ["bin", "c6", 95],
    ["ext", "c9", 94],
    ["array", "dd", 95],
    ["map", "df", 47],
  ])("an oversized %s is refused from its head", (_kind, marker, fits) => {
    const scan = (length: number) => new Scanner().advance(hex(marker + length.toString(16).padStart(8, "0")), 100);
    expect(scan(fits)).toBe(false);
    expectRefusal(() => scan(fits + 1), "limit of 100 bytes");
    expectRefusal(() => scan(2 ** 32 - 1), "limit of 100 bytes");
  });

  test("small values count toward the size together", () => {
    const packed = hex("93 a161 a162 a163");
    expect(new Scanner().advance(packed, 7)).toBe(true);
    expectRefusal(() => new Scanner().advance(packed, 6), "limit of 6 bytes");
  });

  test("nesting is refused at the first level too many", () => {
    expect(skipValue(nested(DEPTH_MAX), 0)).toBe(DEPTH_MAX + 1);
    expectRefusal(() => new Scanner().advance(Buffer.alloc(DEPTH_MAX + 1, 0x91), 10_000), "nested over");
  });

  test("a refusal leaves nothing behind for the next scan", () => {
    expectRefusal(() => skipValue(nested(DEPTH_MAX + 1), 0), "nested over");
    expect(skipValue(nested(DEPTH_MAX), 0)).toBe(DEPTH_MAX + 1);
  });

  test("only Salt's two extensions pass", () => {
    for (let type = 0; type < 256; type++) {
      const scan = () => skipValue(Buffer.of(0x91, 0xd4, type, 0), 0);
      if (type === 78 || type === 79) expect(scan()).toBe(4);
      else expectRefusal(scan, "is not Salt's");
    }
  });

  test("the unused marker is refused", () => {
    expectRefusal(() => skipValue(hex("91 c1"), 0), "0xc1");
  });
});
