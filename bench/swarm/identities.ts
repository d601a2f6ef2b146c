import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { system } from "../../src/io/system.ts";
import { messageOf } from "../../src/observe/message.ts";
import { packMap } from "../../src/wire/msgpack.ts";
import { KeyPair } from "../../src/wire/public-key.ts";
import { packAsStr } from "./envelopes.ts";

/** A key takes some 40 ms to make, so minions share a few. A master does the same work either way. */
const POOL_SIZE = 8;
const KEY_BITS = 2048;

export interface Identity {
  keys: KeyPair;
  /** A packed map with `tok`, the proof of the key that goes into every request. */
  proof: Buffer;
}

const pool = new Map<string, Promise<Identity>>();

async function identityOf(privatePem: string): Promise<Identity> {
  const keys = new KeyPair(system.rsa, privatePem);
  return { keys, proof: packMap({}, { tok: packAsStr(await keys.signX931(Buffer.from("salt"))) }) };
}

/** Several processes may make the same key at once. A link never replaces a file, so all use the first one's. */
async function createKey(folder: string, path: string): Promise<void> {
  const draft = `${path}.${process.pid}`;
  const pem = await system.rsa.generate(KEY_BITS);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(draft, pem, { mode: 0o600 });
  try {
    linkSync(draft, path);
  } catch (error) {
    if (!existsSync(path)) throw error;
  } finally {
    rmSync(draft);
  }
}

async function storedIdentity(folder: string, name: string): Promise<Identity> {
  const path = join(folder, name);
  try {
    if (!existsSync(path)) await createKey(folder, path);
    return await identityOf(readFileSync(path, "utf8"));
  } catch (error) {
    throw new Error(`The swarm cannot use ${path} as a private key: ${messageOf(error)}`);
  }
}

/** The same for an index as long as the folder lasts, or else the process, so a second swarm can stand in for a first. */
export function identityFor(index: number, folder?: string): Promise<Identity> {
  const name = `swarm-${index % POOL_SIZE}.pem`;
  return pool.getOrInsertComputed(`${folder}/${name}`, async () => {
    return folder === undefined ? identityOf(await system.rsa.generate(KEY_BITS)) : storedIdentity(folder, name);
  });
}
