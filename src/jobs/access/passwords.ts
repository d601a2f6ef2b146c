/** Where each module of `external_auth` keeps its users' secrets, and how a password is held against one. */
import { createHash, timingSafeEqual } from "node:crypto";
import type { PasswordFile, PasswordSource } from "../../config/password-source.ts";
import type { Files } from "../../io/io.ts";
import { apacheMd5 } from "./apache-md5.ts";

const BCRYPT_BYTES_MAX = 72;

const hashOf = (type: string, text: string): Buffer => createHash(type).update(text).digest();

/** Takes as long wherever the two differ. */
export const isSameSecret = (one: string, other: string): boolean =>
  timingSafeEqual(hashOf("sha256", one), hashOf("sha256", other));

/** The file is read on each use, so an edit counts at once. */
export async function secretOf(files: Files, source: PasswordSource, username: string): Promise<string | undefined> {
  if ("secret" in source) return source.secret;
  const text = (await files.read(source.filename))?.toString();
  if (text === undefined) throw new Error(`${source.filename} does not exist`);
  for (let at = text.indexOf(username); username && at >= 0; ) {
    const end = (text.indexOf("\n", at) + 1 || text.length + 1) - 1;
    const secret = secretIn(text.slice(text.lastIndexOf("\n", at) + 1, end).trim(), source, username);
    if (secret !== undefined) return secret;
    at = text.indexOf(username, end + 1);
  }
  return undefined;
}

function secretIn(line: string, file: PasswordFile, username: string): string | undefined {
  if (line.startsWith("#")) return undefined;
  if (file.filetype === "text") {
    const fields = line.split(file.field_separator);
    return fields[file.username_field - 1] === username ? fields[file.password_field - 1] : undefined;
  }
  const [name, ...rest] = line.split(":");
  if (name !== username) return undefined;
  return file.filetype === "htpasswd" || rest.shift() === file.realm ? rest[0] : undefined;
}

export async function passwordFits(source: PasswordSource, secret: string, username: string, password: string) {
  if ("secret" in source) return isSameSecret(password, secret);
  const { filetype, hashtype, realm } = source;
  if (filetype === "htpasswd") return fitsHtpasswd(secret, password);
  if (filetype === "htdigest") {
    return isSameSecret(hashOf("md5", `${username}:${realm}:${password}`).toString("hex"), secret);
  }
  return isSameSecret(hashtype === "plaintext" ? password : hashOf(hashtype, password).toString("hex"), secret);
}

async function fitsHtpasswd(secret: string, password: string): Promise<boolean> {
  // Bun would hash a longer password first, where Apache cuts it.
  if (/^\$2[aby]\$/.test(secret)) {
    return Bun.password.verify(Buffer.from(password).subarray(0, BCRYPT_BYTES_MAX), secret, "bcrypt");
  }
  if (secret.startsWith("{SHA}")) return isSameSecret(`{SHA}${hashOf("sha1", password).toString("base64")}`, secret);
  const [, prefix, salt] = /^(\$(?:apr)?1\$)([^$]{0,8})\$/.exec(secret) ?? [];
  if (prefix && salt !== undefined) return isSameSecret(apacheMd5(password, prefix, salt), secret);
  throw new Error("the user's hash is not bcrypt, MD5 or SHA-1; set the password again with htpasswd -B");
}
