import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { runSliced } from "../../src/flow/sliced.ts";
import { clock } from "../../src/io/clock.ts";
import { Cipher, KEY_BYTES } from "../../src/wire/cipher.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { joinInSlices, LARGE_BYTES, packInParts } from "../../src/wire/parts.ts";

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

test("a map that is rewritten in slices is the same as one that is rewritten at once", async () => {
  const fields = new Fields(pack({ first: 1, large, middle: 2, again: large, last: 3 }), "a map");
  for (const drop of [[], ["first", "last"], ["middle", "large", "absent"]]) {
    expect((await runSliced(clock, joinInSlices(fields.partsWithout(drop)))).equals(fields.rewrite(drop))).toBe(true);
  }
});

test("a message is opened in slices while others use the key, and not at all if a bit is wrong", async () => {
  const cipher = new Cipher(randomBytes(KEY_BYTES).toString("base64"));
  const sealed = cipher.seal(large);
  const opening = cipher.openInSlices(sealed);
  let slices = 0;
  let step = opening.next();
  for (; !step.done; step = opening.next()) expect(cipher.open(cipher.seal(pack(++slices)))).toEqual(pack(slices));
  expect([step.value?.equals(large), slices]).toEqual([true, 4]);

  sealed.writeUInt8(sealed.readUInt8(LARGE_BYTES) ^ 1, LARGE_BYTES);
  for (const bad of [sealed, sealed.subarray(1)])
    expect(await runSliced(clock, cipher.openInSlices(bad))).toBeUndefined();
});
