/** Small RSA keys that are the same in every run, so that a seed replays in another process. */
import { checkPrimeSync, createPrivateKey } from "node:crypto";
import { Prng } from "./prng.ts";

const PRIME_BYTES = 64;
const EXPONENT = 65_537n;

const pool = new Map<number, string>();

/** A private key in PEM form. Each is made once per process. */
export const pooledKey = (index: number): string => pool.getOrInsertComputed(index, makeKey);

function makeKey(seed: number): string {
  const prng = new Prng(seed);
  const p = findPrime(prng);
  const q = findPrime(prng);
  const d = inverse(EXPONENT, (p - 1n) * (q - 1n));
  const parts = { n: p * q, e: EXPONENT, d, p, q, dp: d % (p - 1n), dq: d % (q - 1n), qi: inverse(q, p) };
  const encoded = Object.entries(parts).map(([name, value]) => [name, base64url(value)]);
  const key = createPrivateKey({ format: "jwk", key: { kty: "RSA", ...Object.fromEntries(encoded) } });
  return key.export({ type: "pkcs1", format: "pem" }).toString();
}

function findPrime(prng: Prng): bigint {
  // With the top two bits set, the product of two has its full length.
  const fixedBits = (3n << BigInt(8 * PRIME_BYTES - 2)) | 1n;
  for (;;) {
    const candidate = BigInt(`0x${prng.bytes(PRIME_BYTES).toString("hex")}`) | fixedBits;
    if (candidate % EXPONENT !== 1n && checkPrimeSync(candidate)) return candidate;
  }
}

function inverse(value: bigint, modulus: bigint): bigint {
  let [rest, nextRest, factor, nextFactor] = [modulus, value % modulus, 0n, 1n];
  while (nextRest > 0n) {
    const times = rest / nextRest;
    [rest, nextRest] = [nextRest, rest - times * nextRest];
    [factor, nextFactor] = [nextFactor, factor - times * nextFactor];
  }
  return (factor + modulus) % modulus;
}

function base64url(value: bigint): string {
  const hex = value.toString(16);
  return Buffer.from(hex.length % 2 ? `0${hex}` : hex, "hex").toString("base64url");
}
