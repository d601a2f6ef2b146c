import { constants, createPrivateKey, type KeyObject, privateDecrypt, publicEncrypt, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { threadCpuMs } from "../cpu-clocks.ts";
import type { Figures } from "./rows.ts";
import { type Effort, repeat, sampleCpu, spreadBy } from "./sampling.ts";
import type { Tree } from "./tree.ts";

const RSA_PAIRS = 200;

/** What no master can avoid in a sign-in: to decrypt the minion's token, and to sign the reply. */
function rsaPairMs(key: KeyObject): number {
  const oaep = { key, padding: constants.RSA_PKCS1_OAEP_PADDING, oaepHash: "sha1" };
  const token = publicEncrypt(oaep, Buffer.alloc(76));
  const startMs = threadCpuMs();
  for (let pair = 0; pair < RSA_PAIRS; pair++) sign("sha1", privateDecrypt(oaep, token), key);
  return (threadCpuMs() - startMs) / RSA_PAIRS;
}

/** Each minion's key is accepted already, and it comes on a new connection with a token. */
export async function measureSignIns({ software, relay, swarms, ids }: Tree, effort: Effort): Promise<Figures> {
  const key = createPrivateKey(readFileSync(join(relay.pkiDir, "master.pem")));
  const signInAll = async (): Promise<number> => {
    for (const swarm of swarms) await swarm.signInBeside();
    return ids.length;
  };
  const samples = await repeat(`${software}: sign-ins`, effort, async () => {
    return { ...(await sampleCpu([relay], effort, signInAll)), rsaMs: rsaPairMs(key) };
  });
  return {
    signInCpuMs: spreadBy(samples, ({ together }) => together),
    rsaCpuMs: spreadBy(samples, ({ rsaMs }) => rsaMs),
  };
}
