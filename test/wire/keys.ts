import { generateKeyPairSync } from "node:crypto";
import { rsaThrough, runRsa } from "../../src/io/rsa-operations.ts";
import { KeyPair } from "../../src/wire/public-key.ts";

export function newKey(modulusLength = 2048): { pair: KeyPair; privatePem: string; publicPem: string } {
  const { privateKey, publicKey } = generateKeyPairSync("rsa", {
    modulusLength,
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "pem" },
  });
  const rsa = rsaThrough(async (request) => runRsa(request));
  return { pair: new KeyPair(rsa, privateKey), privatePem: privateKey, publicPem: publicKey };
}
