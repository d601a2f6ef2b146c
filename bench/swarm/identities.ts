import { system } from "../../src/io/system.ts";
import { KeyPair } from "../../src/wire/public-key.ts";

/** A key takes some 40 ms to make, so minions share a few. A master does the same work either way. */
const POOL_SIZE = 8;
const KEY_BITS = 2048;

export interface Identity {
  keys: KeyPair;
  /** The proof of the key that goes into every request. */
  tok: Buffer;
}

const pool = new Map<number, Promise<Identity>>();

async function generate(): Promise<Identity> {
  const keys = new KeyPair(system.rsa, await system.rsa.generate(KEY_BITS));
  return { keys, tok: await keys.signX931(Buffer.from("salt")) };
}

/** The same for an index as long as the process lives, so a second swarm can stand in for a first. */
export const identityFor = (index: number): Promise<Identity> => pool.getOrInsertComputed(index % POOL_SIZE, generate);
