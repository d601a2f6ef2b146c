import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { unpack } from "../../src/wire/msgpack.ts";
import { Writer } from "../../src/wire/writer.ts";

test("text of any length and script, and bytes of any size, unpack as they were", () => {
  const writer = new Writer();
  for (const length of [0, 10, 11, 31, 32, 33, 255, 256, 65_530, 70_000, 2_000_000]) {
    const values = ["a".repeat(length), `${"a".repeat(length)}é`, "☃".repeat(length)];
    const bytes = randomBytes(length);
    writer.begin().arrayHead(4);
    for (const text of values) writer.text(text);
    const start = writer.openBin();
    expect(unpack(writer.bytes(bytes).closeBin(start).finish())).toEqual([...values, bytes]);
  }
});

test.each([5, 100_000])(
  "a finished message of %d bytes is not touched by the next, or by one left half done",
  (size) => {
    const writer = new Writer();
    const first = writer.begin().bytes(Buffer.alloc(size, 1)).finish();
    writer.begin().bytes(Buffer.alloc(size, 2));
    const second = writer.begin().bytes(Buffer.alloc(size, 3)).finish();
    expect([first.equals(Buffer.alloc(size, 1)), second.equals(Buffer.alloc(size, 3))]).toEqual([true, true]);
  },
);
