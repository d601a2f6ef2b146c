import { createPrivateKey } from "node:crypto";
import { join } from "node:path";
import type { Io } from "../io/io.ts";
import { messageOf } from "../observe/message.ts";
import { KeyPair } from "../wire/public-key.ts";

const PKCS1 = { type: "pkcs1", format: "pem" } as const;

/** In the form that Salt writes. */
export function lockKey(pem: string, passphrase: string | null | undefined): string {
  return passphrase
    ? createPrivateKey(pem)
        .export({ ...PKCS1, cipher: "aes-256-cbc", passphrase })
        .toString()
    : pem;
}

/** A key that has no passphrase needs none. `setting` is where the passphrase belongs. */
export function unlockKey(pem: string, passphrase: string | null | undefined, setting: string): string {
  if (!/^(Proc-Type: 4,|-----BEGIN )ENCRYPTED/m.test(pem)) return pem;
  if (!passphrase) throw new Error(`it has a passphrase, and ${setting} gives none`);
  try {
    return createPrivateKey({ key: pem, passphrase }).export(PKCS1).toString();
  } catch {
    throw new Error(`${setting} does not open it`);
  }
}

export function openKeyPair(rsa: Io["rsa"], path: string, pem: string, key_pass: string | null | undefined): KeyPair {
  try {
    return new KeyPair(rsa, unlockKey(pem, key_pass, "a master's key_pass"));
  } catch (error) {
    throw new Error(`${path} is not an RSA private key${key_pass ? "" : " without a passphrase"}: ${messageOf(error)}`);
  }
}

/** Reads `NAME.pem` from Salt's `pki_dir`, and makes the pair on a host's first run. */
export async function loadKeyPair(
  { files, rsa }: Pick<Io, "files" | "rsa">,
  { pki_dir, keysize, key_pass }: { pki_dir: string; keysize: number; key_pass?: string | null },
  name: "master" | "minion",
): Promise<KeyPair> {
  const [privatePath, publicPath] = [join(pki_dir, `${name}.pem`), join(pki_dir, `${name}.pub`)];
  const stored = (await files.read(privatePath))?.toString();
  const pem = stored ?? (await rsa.generate(keysize));
  if (stored === undefined) {
    await files.makeDirectory(pki_dir, 0o700);
    await files.write(privatePath, lockKey(pem, key_pass), { mode: 0o400, durable: true });
  }

  const pair = openKeyPair(rsa, privatePath, pem, key_pass);
  if (stored === undefined || !(await files.stat(publicPath))) {
    await files.write(publicPath, `${pair.public.pem}\n`, { mode: 0o644 });
  }
  return pair;
}
