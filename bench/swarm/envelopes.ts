/** A minion's requests, with the fields and the encodings of a stock 3008 one. */
import { randomUUID } from "node:crypto";
import { mapHead, pack, packBytes, packMap } from "../../src/wire/msgpack.ts";
import { newHead, readHead } from "../../src/wire/scan.ts";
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

const head = newHead();

/** One map with the entries of all, so that what many requests share is packed only once. */
export function joinMaps(...maps: Buffer[]): Buffer {
  let count = 0;
  const entries = maps.map((map) => {
    readHead(map, 0, head);
    count += head.size / 2;
    return map.subarray(head.bodyAt);
  });
  return Buffer.concat([mapHead(count), ...entries]);
}

/** Gives what puts this minion's sealed requests in their envelope. */
export function envelopeFor(transport: Transport, id: string): (sealed: Buffer) => Buffer {
  const start = pack({ enc: "aes", version: VERSION, id, ...ALGORITHMS, load: null }).subarray(0, -1);
  return (sealed) => Buffer.concat([start, packOuterBytes(transport, sealed)]);
}
