/**
 * Private-key operations on Bun's own thread pool, which spreads them over the cores. A worker for them took 5 MB.
 * They share that pool with file operations, so a caller with many must keep few in flight.
 */
import { constants, createPrivateKey, generateKeyPair, type KeyObject, privateEncrypt, sign } from "node:crypto";
import { promisify } from "node:util";
import type { Rsa, RsaHash } from "./io.ts";

const WEB_HASHES: Record<RsaHash, string> = { sha1: "SHA-1", sha224: "SHA-224" };

/** A process holds one or two private keys. */
const keys = new Map<string, { parsed: KeyObject; decrypting: Map<RsaHash, Promise<CryptoKey>> }>();

const keyOf = (pem: string) =>
  keys.getOrInsertComputed(pem, () => ({ parsed: createPrivateKey(pem), decrypting: new Map() }));

/** Only Web Crypto decrypts off the event loop. */
function decryptingKey(pem: string, hash: RsaHash): Promise<CryptoKey> {
  const { parsed, decrypting } = keyOf(pem);
  return decrypting.getOrInsertComputed(hash, () => {
    const der = parsed.export({ type: "pkcs8", format: "der" });
    return crypto.subtle.importKey("pkcs8", der, { name: "RSA-OAEP", hash: WEB_HASHES[hash] }, false, ["decrypt"]);
  });
}

export const rsa: Rsa = {
  async generate(bits) {
    const { privateKey } = await promisify(generateKeyPair)("rsa", { modulusLength: bits });
    return privateKey.export({ type: "pkcs1", format: "pem" }).toString();
  },
  sign: (key, hash, data) =>
    new Promise((resolve, reject) => {
      sign(hash, data, keyOf(key).parsed, (error, signature) => (error ? reject(error) : resolve(signature)));
    }),
  async decrypt(key, hash, data) {
    return Buffer.from(
      await crypto.subtle.decrypt("RSA-OAEP", await decryptingKey(key, hash), data as Uint8Array<ArrayBuffer>),
    );
  },
  // This has no asynchronous form. It is needed once at a start, and once for each shared key.
  raw: async (key, block) => privateEncrypt({ key: keyOf(key).parsed, padding: constants.RSA_NO_PADDING }, block),
};
