import { expect, test } from "bun:test";
import { rsa } from "../../src/io/rsa.ts";
import { KeyPair } from "../../src/wire/public-key.ts";

test("private-key work is done with either hash, and a failure rejects", async () => {
  const pair = new KeyPair(rsa, await rsa.generate(2048));
  const data = Buffer.from("salt");
  await expect(pair.decrypt("sha1", Buffer.alloc(256, 1))).rejects.toThrow();
  await expect(rsa.sign("no key", "sha1", data)).rejects.toThrow();
  for (const hash of ["sha1", "sha224"] as const) {
    expect(await pair.decrypt(hash, pair.public.encrypt(hash, data))).toEqual(data);
    expect(pair.public.verify(hash, data, await pair.sign(hash, data))).toBe(true);
  }
  await expect(pair.decrypt("sha1", pair.public.encrypt("sha224", data))).rejects.toThrow();
  expect(pair.public.verifyX931(data, await pair.signX931(data))).toBe(true);
}, 30_000);
