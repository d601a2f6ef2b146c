import { generateKeyPairSync } from "node:crypto";
import { rsa } from "../../src/io/rsa.ts";
import { KeyPair } from "../../src/wire/public-key.ts";

export function newKey(modulusLength = 2048): { pair: KeyPair; privatePem: string; publicPem: string } {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", {
    modulusLength,
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "pem" },
  });
  return { pair: new KeyPair(rsa, privateKey), privatePem: privateKey, publicPem: publicKey };
}
