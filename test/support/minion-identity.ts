import { generateKeyPairSync } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Host, Settings } from "./host.ts";
import { LOOPBACK } from "./ports.ts";

/** The `minion` file's settings that a minion and a relay share. */
export function minionSettings(id: string, masterPort: number): Settings {
  return {
    id,
    master: LOOPBACK,
    master_port: masterPort,
    acceptance_wait_time: 1,
    // Reverse look-ups of every address make a start slow.
    enable_fqdns_grains: false,
  };
}

export function minionPkiDir(host: Host): string {
  return join(host.root, "etc/salt/pki/minion");
}

/** In the PEM forms that Salt writes. */
export function newKeyPair() {
  return generateKeyPairSync("rsa", {
    modulusLength: 2048,
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "pem" },
  });
}

/** Gives a host the key pair of a minion that has run before. */
export function writeMinionKeys(host: Host): void {
  const { privateKey, publicKey } = newKeyPair();
  const folder = minionPkiDir(host);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(join(folder, "minion.pem"), privateKey, { mode: 0o400 });
  writeFileSync(join(folder, "minion.pub"), publicKey);
}
