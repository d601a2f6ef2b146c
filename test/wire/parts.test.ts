import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { LARGE_BYTES, packInParts } from "../../src/wire/parts.ts";

const large = randomBytes(LARGE_BYTES + 1);

test("a value with nothing large in it is packed whole", () => {
  const value = { list: [1, "two", null, large.subarray(1)] };
  expect(packInParts(value)).toEqual([pack(value)]);
});

test("large payloads are left where they are, at any depth", () => {
  const value = { answer: { returns: [{ minion: "a", body: large }, [[], large, null]], more: false } };
  const parts = packInParts(value);
  expect(unpack(Buffer.concat(parts))).toEqual(value);
  expect(parts.filter((part) => part.buffer === large.buffer).length).toBe(2);
});
