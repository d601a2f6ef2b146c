import { expect, test } from "bun:test";
import { generateKeyPairSync } from "node:crypto";
import { encryptionHash, PublicKey, signingHash } from "../../src/wire/public-key.ts";
import { expectRefusal, join } from "./feed.ts";
import { newKey } from "./keys.ts";

const { pair, privatePem, publicPem } = newKey();
const stranger = newKey(1024).pair;
const message = join("salt");
const MALFORMED = [Buffer.alloc(0), Buffer.alloc(256), Buffer.alloc(256, 0xff), Buffer.alloc(300, 1)];

test("an absent algorithm means SHA-1, and an unknown one has no hash", () => {
  expect([encryptionHash(), signingHash()]).toEqual(["sha1", "sha1"]);
  expect([encryptionHash("PKCS1v15-SHA1"), signingHash("constructor")]).toEqual([undefined, undefined]);
});

test("a signature holds only for its key, hash and message", async () => {
  const signature = await pair.sign("sha1", message);
  expect(pair.public.verify("sha1", message, signature)).toBe(true);
  expect(pair.public.verify("sha224", message, signature)).toBe(false);
  expect(pair.public.verify("sha1", join("salT"), signature)).toBe(false);
  expect(stranger.public.verify("sha1", message, signature)).toBe(false);
  for (const bad of MALFORMED) expect(pair.public.verify("sha1", message, bad)).toBe(false);
});

test("an X9.31 signature holds only for its key and message", async () => {
  const signature = await pair.signX931(message);
  expect(pair.public.verifyX931(message, signature)).toBe(true);
  expect(pair.public.verifyX931(join("salT"), signature)).toBe(false);
  expect(stranger.public.verifyX931(message, signature)).toBe(false);
  for (const bad of MALFORMED) expect(pair.public.verifyX931(message, bad)).toBe(false);
});

test("only an RSA public key of a sound size is taken", () => {
  const curve = generateKeyPairSync("ec", { namedCurve: "P-256" }).publicKey.export({ type: "spki", format: "pem" });
  const tiny = generateKeyPairSync("rsa", { modulusLength: 512 }).publicKey.export({ type: "spki", format: "pem" });
  expect(new PublicKey(publicPem).pem).toBe(publicPem.trim());
  expectRefusal(() => new PublicKey(privatePem), "not a public key");
  expectRefusal(() => new PublicKey(publicPem.padEnd(4097)), "not a public key");
  expectRefusal(() => new PublicKey(publicPem.slice(0, 100)), "cannot be parsed");
  expectRefusal(() => new PublicKey(curve.toString()), "not RSA of");
  expectRefusal(() => new PublicKey(tiny.toString()), "not RSA of");
});

test("data too long for the peer's key is the peer's fault", async () => {
  const longest = Buffer.alloc(86, 7);
  expect(await stranger.decrypt("sha1", stranger.public.encrypt("sha1", longest))).toEqual(longest);
  expectRefusal(() => stranger.public.encrypt("sha1", Buffer.alloc(87)), "87 bytes");
});
