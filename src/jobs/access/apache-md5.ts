/** The hash that `htpasswd` makes by default, `$apr1$SALT$DIGEST`, and its twin `$1$`. */
import { createHash } from "node:crypto";

const ALPHABET = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const BYTE_ORDER = [[0, 6, 12], [1, 7, 13], [2, 8, 14], [3, 9, 15], [4, 10, 5], [11]];
const ROUNDS = 1000;

const md5 = (...parts: (string | Buffer)[]): Buffer =>
  parts.reduce((hash, part) => hash.update(part), createHash("md5")).digest();

function encode(digest: Buffer): string {
  const digits = BYTE_ORDER.flatMap((group) => {
    const bits = group.reduce((sum, at) => (sum << 8) | digest.readUInt8(at), 0);
    return Array.from({ length: group.length + 1 }, (_, place) => ALPHABET[(bits >> (6 * place)) & 63]);
  });
  return digits.join("");
}

/** `prefix` has both of its dollar signs. */
export function apacheMd5(text: string, prefix: string, salt: string): string {
  const password = Buffer.from(text);
  const parts = [password, prefix, salt, Buffer.alloc(password.length, md5(password, salt, password))];
  for (let bits = password.length; bits > 0; bits >>= 1) parts.push(bits & 1 ? "\0" : password.subarray(0, 1));

  let digest = md5(...parts);
  for (let round = 0; round < ROUNDS; round++) {
    const [first, last] = round % 2 ? [password, digest] : [digest, password];
    digest = md5(first, round % 3 ? salt : "", round % 7 ? password : "", last);
  }
  return `${prefix}${salt}$${encode(digest)}`;
}
