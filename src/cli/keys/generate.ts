/** Makes key pairs and the signature of the master's key, in Salt's formats. Nothing is ever overwritten. */
import { execFileSync } from "node:child_process";
import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, sign } from "node:crypto";
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import { files } from "../../io/files.ts";
import { lockKey, unlockKey } from "../../link/key-pair.ts";
import { messageOf } from "../../observe/message.ts";
import { isValidId } from "../../wire/names.ts";
import { fingerprint, PublicKey, signingHash } from "../../wire/public-key.ts";
import { UsageError } from "../command.ts";
import type { KeyFlags } from "./flags.ts";
import { handOver } from "./owner.ts";

/** Resolves to the fingerprint. A pair that is there already is kept. */
export async function generateKeys(name: string, flags: KeyFlags, hashType: string): Promise<string> {
  if (!isValidId(name)) throw new UsageError(`--gen-keys takes a name, not "${name}"; the folder is --gen-keys-dir`);
  return fingerprint(await ensurePair(flags["gen-keys-dir"] ?? ".", name, flags), hashType);
}

export async function generateSignature(
  flags: KeyFlags,
  settings: MasterSettings,
  passphrase: string | null,
): Promise<void> {
  const { pki_dir, publish_signing_algorithm } = settings;
  const { master_sign_key_name: signer, master_pubkey_signature } = settings.signing;
  const folder = flags["signature-path"] ?? pki_dir;
  const path = join(folder, master_pubkey_signature);
  if ((await files.stat(folder))?.kind !== "directory") throw new Error(`${folder} is not a folder`);
  if (await files.stat(path)) throw new Error(`${path} exists already; remove it to sign again`);

  const { pem } = await parse(flags.pub ?? join(pki_dir, "master.pub"), "a public key", (text) => new PublicKey(text));
  const privatePath = flags.priv ?? join(pki_dir, `${signer}.pem`);
  if (flags.priv === undefined && !(await files.stat(privatePath))) {
    if (!flags["auto-create"]) throw new Error(`${privatePath} does not exist; give --priv or --auto-create`);
    await ensurePair(pki_dir, signer, flags, passphrase);
  }
  const hash = signingHash(publish_signing_algorithm);
  const signature = sign(hash, Buffer.from(pem), await privateKeyIn(privatePath, passphrase));
  await writeOwned(folder, master_pubkey_signature, `${signature.toString("base64")}\n`, 0o644, uidOf(flags.user));
}

/** Resolves to the public key. */
async function ensurePair(folder: string, name: string, flags: KeyFlags, passphrase?: string | null): Promise<string> {
  const [modulusLength, uid] = [bitsOf(flags.keysize), uidOf(flags.user)];
  const privatePath = join(folder, `${name}.pem`);
  const isNew = !(await files.stat(privatePath));
  if (isNew) {
    const { privateKey } = generateKeyPairSync("rsa", { modulusLength });
    await files.makeDirectory(folder, 0o755);
    const made = privateKey.export({ type: "pkcs1", format: "pem" }).toString();
    await writeOwned(folder, `${name}.pem`, lockKey(made, passphrase), 0o400, uid);
  }
  const publicKey = createPublicKey(await privateKeyIn(privatePath, passphrase));
  const pem = publicKey.export({ type: "spki", format: "pem" }).toString();
  if (isNew || !(await files.stat(join(folder, `${name}.pub`))))
    await writeOwned(folder, `${name}.pub`, pem, 0o644, uid);
  return pem;
}

function privateKeyIn(path: string, passphrase: string | null | undefined): Promise<KeyObject> {
  return parse(path, "a private key that can be used", (pem) =>
    createPrivateKey(unlockKey(pem, passphrase, "signing_key_pass")),
  );
}

async function writeOwned(folder: string, name: string, text: string, mode: number, uid: number | undefined) {
  const path = join(folder, name);
  await files.write(path, text, { mode, durable: true });
  await (uid === undefined ? handOver(path, folder) : files.setOwner(path, uid));
}

async function parse<Parsed>(path: string, what: string, read: (text: string) => Parsed): Promise<Parsed> {
  const bytes = await files.read(path);
  if (!bytes) throw new Error(`${path} does not exist`);
  try {
    return read(bytes.toString());
  } catch (error) {
    throw new Error(`${path} is not ${what}: ${messageOf(error)}`);
  }
}

/** Salt goes up to 32768, but no master lets such a key sign in. */
function bitsOf(text = "2048"): number {
  const bits = /^\d+$/.test(text) ? Number(text) : 0;
  if (bits >= 2048 && bits <= 16_384) return bits;
  throw new UsageError(`--keysize takes a number from 2048 to 16384, not "${text}"`);
}

function uidOf(user: string | undefined): number | undefined {
  try {
    return user === undefined ? undefined : Number(execFileSync("id", ["-u", "--", user], { stdio: "pipe" }));
  } catch {
    throw new UsageError(`--user takes an account of this host, not "${user}"`);
  }
}
