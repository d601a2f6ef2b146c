import { join } from "node:path";
import type { Io } from "../io/io.ts";
import { messageOf } from "../observe/message.ts";
import { KeyPair } from "../wire/public-key.ts";

/** Reads `NAME.pem` from Salt's `pki_dir`, and makes the pair on a host's first run. */
export async function loadKeyPair(
  { files, rsa }: Pick<Io, "files" | "rsa">,
  { pki_dir, keysize }: { pki_dir: string; keysize: number },
  name: "master" | "minion",
): Promise<KeyPair> {
  const [privatePath, publicPath] = [join(pki_dir, `${name}.pem`), join(pki_dir, `${name}.pub`)];
  const stored = (await files.read(privatePath))?.toString();
  const pem = stored ?? (await rsa.generate(keysize));
  if (stored === undefined) {
    await files.makeDirectory(pki_dir, 0o700);
    await files.write(privatePath, pem, { mode: 0o400, durable: true });
  }

  let pair: KeyPair;
  try {
    pair = new KeyPair(rsa, pem);
  } catch (error) {
    throw new Error(`${privatePath} is not an RSA private key without a passphrase: ${messageOf(error)}`);
  }
  if (stored === undefined || !(await files.stat(publicPath))) {
    await files.write(publicPath, `${pair.public.pem}\n`, { mode: 0o644 });
  }
  return pair;
}
