/** A minion's requests, with the fields and the encodings of a stock 3008 one. */
import { randomUUID } from "node:crypto";
import { packBytes, packMap } from "../../src/wire/msgpack.ts";
import type { Transport } from "../../src/wire/transport.ts";

const STR32 = 0xdb;

export const VERSION = 3;
export const ALGORITHMS = { enc_algo: "OAEP-SHA1", sig_algo: "PKCS1v15-SHA1" };

export const newNonce = (): string => randomUUID().replaceAll("-", "");

/** Stock Salt writes bytes as str, except in the outer frame on TCP. */
export const packAsStr = (bytes: Uint8Array): Buffer => packBytes(bytes).fill(STR32, 0, 1);

export const packOuterBytes = (transport: Transport, bytes: Uint8Array): Buffer =>
  transport === "tcp" ? packBytes(bytes) : packAsStr(bytes);

export const clearEnvelope = (load: Buffer): Buffer => packMap({ enc: "clear", version: VERSION }, { load });

export function sealedEnvelope(transport: Transport, id: string, sealed: Buffer): Buffer {
  return packMap({ enc: "aes", version: VERSION, id, ...ALGORITHMS }, { load: packOuterBytes(transport, sealed) });
}
