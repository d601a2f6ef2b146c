import {
  constants,
  createPrivateKey,
  generateKeyPairSync,
  type KeyObject,
  privateDecrypt,
  privateEncrypt,
  sign,
} from "node:crypto";
import type { Rsa, RsaHash } from "../../../src/io/io.ts";

export type RsaRequest =
  | { op: "generate"; bits: number }
  | { op: "sign" | "decrypt"; key: string; hash: RsaHash; data: Uint8Array }
  | { op: "raw"; key: string; data: Uint8Array };

/** A process holds one or two private keys. */
const parsedKeys = new Map<string, KeyObject>();

/** Blocks for a millisecond or more. */
export function runRsa(request: RsaRequest): Uint8Array {
  if (request.op === "generate") {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength: request.bits });
    return Buffer.from(privateKey.export({ type: "pkcs1", format: "pem" }));
  }
  const key = parsedKeys.getOrInsertComputed(request.key, createPrivateKey);
  switch (request.op) {
    case "sign":
      return sign(request.hash, request.data, key);
    case "decrypt":
      return privateDecrypt({ key, padding: constants.RSA_PKCS1_OAEP_PADDING, oaepHash: request.hash }, request.data);
    case "raw":
      return privateEncrypt({ key, padding: constants.RSA_NO_PADDING }, request.data);
  }
}

/** `run` says where the work happens. */
export function rsaThrough(run: (request: RsaRequest) => Promise<Uint8Array>): Rsa {
  const call = async (request: RsaRequest): Promise<Buffer> => Buffer.from(await run(request));
  return {
    generate: async (bits) => (await call({ op: "generate", bits })).toString(),
    sign: (key, hash, data) => call({ op: "sign", key, hash, data }),
    decrypt: (key, hash, data) => call({ op: "decrypt", key, hash, data }),
    raw: (key, data) => call({ op: "raw", key, data }),
  };
}
