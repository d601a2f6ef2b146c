import { expect, test } from "bun:test";
import { Cipher } from "../../src/wire/cipher.ts";
import { expectRefusal, join } from "./feed.ts";

const keyString = (fill: number, bytes = 56): string => Buffer.alloc(bytes, fill).toString("base64");
const cipher = new Cipher(keyString(1));
const payload = join("any bytes at all");

test("the same payload is never sealed the same way twice", () => {
  const [first, second] = [cipher.seal(payload), cipher.seal(payload)];
  expect(first).not.toEqual(second);
  expect([cipher.open(first), cipher.open(second)]).toEqual([payload, payload]);
});

test("another key, any changed byte, a cut or an addition opens to nothing", () => {
  const sealed = cipher.seal(payload);
  expect(new Cipher(keyString(2)).open(sealed)).toBeUndefined();
  expect(cipher.open(join(sealed, Buffer.alloc(16)))).toBeUndefined();
  for (const [at, byte] of sealed.entries()) {
    expect(cipher.open(Buffer.from(sealed).fill(byte ^ 1, at, at + 1))).toBeUndefined();
    expect(cipher.open(sealed.subarray(0, at))).toBeUndefined();
  }
});

test("a reply opens only with its request's nonce", () => {
  const nonce = "a".repeat(32);
  expect(cipher.open(cipher.seal(payload, nonce), nonce)).toEqual(payload);
  expectRefusal(() => cipher.open(cipher.seal(payload, "b".repeat(32)), nonce), "another request");
  expectRefusal(() => cipher.open(cipher.seal(payload), nonce), "another request");
});

test("a key of the wrong size is refused", () => {
  expectRefusal(() => new Cipher(keyString(1, 55)), "55 bytes");
  expectRefusal(() => new Cipher(keyString(1, 57)), "57 bytes");
});
