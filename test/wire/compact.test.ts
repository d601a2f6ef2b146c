import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { compact, expand, expandedSize, isCompact } from "../../src/wire/compact.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { PeerError } from "../../src/wire/peer-error.ts";

const text = (bytes) => Buffer.alloc(bytes, "File is in the correct state. ");

test.each([4096, 46_000, 65_791, 65_792, 512 * 1024])("%d bytes shrink, tell their size, and come back", (bytes) => {
  const compacted = compact(text(bytes));
  expect(compacted.length).toBeLessThan(bytes / 10);
  expect(expandedSize(compacted)).toBe(bytes);
  expect(expand(compacted).equals(text(bytes))).toBe(true);
});

test("what is small, huge or random stays as it is", () => {
  for (const body of [pack({ return: true }), text(4095), text(512 * 1024 + 1), pack({ return: randomBytes(9000) })]) {
    expect(compact(body)).toBe(body);
    expect(isCompact(body)).toBe(false);
    expect(expand(body)).toBe(body);
  }
});

test("a frame that is too large, cut short or followed by more never gives more than it declares", () => {
  const whole = compact(text(46_000));
  expect(() => expand(Bun.zstdCompressSync(text(600_000)))).toThrow(PeerError);
  expect(() => expand(whole.subarray(0, -3))).toThrow(PeerError);
  expect(() => expand(Buffer.concat([whole, Bun.zstdCompressSync(text(5_000_000))]))).toThrow(PeerError);
});

test("a frame that is padded to the size that it declares is refused", () => {
  const padded = Buffer.concat([compact(text(46_000))], 46_000);
  for (const read of [expandedSize, expand]) expect(() => read(padded)).toThrow("no smaller than what it holds");
});
