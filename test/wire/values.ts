/** Packed values written out by hand, so that the code under test does not supply its own answers. */
import fc from "fast-check";
import type { Kind } from "../../src/wire/scan.ts";
import { hex, join } from "./feed.ts";

/** Every msgpack format, with values that a decode and encode would change. */
export const FORMATS: [name: string, kind: Kind, packed: Buffer][] = [
  ["nil", "nil", hex("c0")],
  ["false", "bool", hex("c2")],
  ["true", "bool", hex("c3")],
  ["positive fixint", "int", hex("7f")],
  ["negative fixint", "int", hex("e0")],
  ["uint8 holding 1", "int", hex("cc 01")],
  ["uint16", "int", hex("cd 0102")],
  ["uint32", "int", hex("ce 01020304")],
  ["uint64", "int", hex("cf ffffffffffffffff")],
  ["int8", "int", hex("d0 80")],
  ["int16", "int", hex("d1 8000")],
  ["int32", "int", hex("d2 80000000")],
  ["int64", "int", hex("d3 8000000000000000")],
  ["float32 holding -0", "float", hex("ca 80000000")],
  ["float64 holding 1.0", "float", hex("cb 3ff0000000000000")],
  ["empty fixstr", "str", hex("a0")],
  ["fixstr that is not UTF-8", "str", hex("a3 ff c1 80")],
  ["str8", "str", hex("d9 01 61")],
  ["str16", "str", hex("da 0002 6162")],
  ["str32", "str", hex("db 00000001 61")],
  ["bin8", "bin", hex("c4 01 c1")],
  ["bin16", "bin", hex("c5 0001 c1")],
  ["bin32", "bin", hex("c6 00000001 c1")],
  ["fixext1", "ext", hex("d4 4e 61")],
  ["fixext2", "ext", hex("d5 4f 6161")],
  ["fixext4", "ext", join(hex("d6 4e"), "a".repeat(4))],
  ["fixext8", "ext", join(hex("d7 4e"), "a".repeat(8))],
  ["fixext16", "ext", join(hex("d8 4e"), "a".repeat(16))],
  ["ext8", "ext", join(hex("c7 18 4e"), "20200102T03:04:05.000000")],
  ["ext16", "ext", hex("c8 0001 4f 61")],
  ["ext32", "ext", hex("c9 00000001 4f 61")],
  ["empty fixarray", "array", hex("90")],
  ["fixarray", "array", hex("92 01 91 02")],
  ["array16", "array", hex("dc 0002 01 02")],
  ["array32", "array", hex("dd 00000001 c0")],
  ["empty fixmap", "map", hex("80")],
  ["fixmap with the keys 1 and '1'", "map", hex("82 01 c0 a131 c0")],
  ["map16 with a nil key", "map", hex("de 0001 c0 80")],
  ["map32", "map", hex("df 00000001 a161 90")],
];

export const str = (text: string): Buffer => join(Buffer.of(0xa0 | Buffer.byteLength(text)), text);

export const smallMap = (...entries: (readonly [string, Buffer])[]): Buffer =>
  join(Buffer.of(0x80 | entries.length), ...entries.flatMap(([key, value]) => [str(key), value]));

export const nested = (depth: number): Buffer => join(Buffer.alloc(depth, 0x91), hex("c0"));

export const anyPacked = fc.letrec<{ value: Buffer }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(...FORMATS.map(([, , packed]) => packed)),
    fc.array(tie("value"), { maxLength: 4 }).map((items) => join(Buffer.of(0x90 | items.length), ...items)),
    fc
      .array(fc.tuple(tie("value"), tie("value")), { maxLength: 3 })
      .map((entries) => join(Buffer.of(0x80 | entries.length), ...entries.flat())),
  ),
})).value;
