/** RSA as Salt uses it. Public operations take microseconds; private ones go through `Rsa`, off the event loop. */
import {
  constants,
  createHash,
  createPublicKey,
  type KeyObject,
  publicDecrypt,
  publicEncrypt,
  verify,
} from "node:crypto";
import type { Rsa, RsaHash } from "../io/io.ts";
import { PeerError } from "./peer-error.ts";

const ENCRYPTION_HASHES = new Map<string, RsaHash>([
  ["OAEP-SHA1", "sha1"],
  ["OAEP-SHA224", "sha224"],
]);
const SIGNING_HASHES = new Map<string, RsaHash>([
  ["PKCS1v15-SHA1", "sha1"],
  ["PKCS1v15-SHA224", "sha224"],
]);

export const encryptionHash = (algorithm = "OAEP-SHA1"): RsaHash | undefined => ENCRYPTION_HASHES.get(algorithm);
export const signingHash = (algorithm = "PKCS1v15-SHA1"): RsaHash | undefined => SIGNING_HASHES.get(algorithm);

const KEY_BITS_MIN = 1024;
const KEY_BITS_MAX = 16_384;
const PEM_CHARS_MAX = 4096;

/** Salt compares keys as text in this form. */
export const cleanPem = (pem: string): string => pem.trim().replaceAll(/\r\n?/g, "\n");

/** Salt hashes a key's base64 lines, not its DER. */
export function keyDigest(pem: string, hashType: string, encoding: "hex" | "base64"): string {
  const lines = cleanPem(pem).split("\n").slice(1, -1);
  return createHash(hashType)
    .update(`${lines.join("\n")}\n`)
    .digest(encoding);
}

export const fingerprint = (pem: string, hashType: string): string =>
  keyDigest(pem, hashType, "hex").replaceAll(/..(?!$)/g, "$&:");

const toInteger = (bytes: Buffer): bigint => BigInt(`0x${bytes.toString("hex")}`);

export class PublicKey {
  readonly pem: string;
  private readonly key: KeyObject;
  private readonly bytes: number;

  constructor(pem: string) {
    this.pem = cleanPem(pem);
    if (pem.length > PEM_CHARS_MAX || !/^-----BEGIN (RSA )?PUBLIC KEY-----/.test(this.pem)) {
      throw new PeerError("a key is not a public key in PEM form");
    }
    try {
      this.key = createPublicKey(this.pem);
    } catch {
      throw new PeerError("a public key cannot be parsed");
    }
    const bits = this.key.asymmetricKeyDetails?.modulusLength ?? 0;
    if (this.key.asymmetricKeyType !== "rsa" || bits < KEY_BITS_MIN || bits > KEY_BITS_MAX) {
      throw new PeerError(`a public key is not RSA of ${KEY_BITS_MIN} to ${KEY_BITS_MAX} bits`);
    }
    this.bytes = Math.ceil(bits / 8);
  }

  encrypt(hash: RsaHash, data: Uint8Array): Buffer {
    try {
      return publicEncrypt({ key: this.key, padding: constants.RSA_PKCS1_OAEP_PADDING, oaepHash: hash }, data);
    } catch {
      throw new PeerError(`${data.length} bytes cannot be encrypted to the peer's key`);
    }
  }

  verify(hash: RsaHash, data: Uint8Array, signature: Uint8Array): boolean {
    return verify(hash, data, this.key, signature);
  }

  verifyX931(message: Uint8Array, signature: Uint8Array): boolean {
    let recovered: Buffer;
    try {
      recovered = publicDecrypt({ key: this.key, padding: constants.RSA_NO_PADDING }, signature);
    } catch {
      return false;
    }
    const padded = this.padX931(message);
    return recovered.equals(padded) || this.negate(recovered).equals(padded);
  }

  /** X9.31 padding with no hash identifier. Bun refuses this mode, so it is done by hand. */
  padX931(message: Uint8Array): Buffer {
    const filler = Buffer.alloc(this.bytes - message.length - 3, 0xbb);
    return Buffer.concat([Buffer.of(0x6b), filler, Buffer.of(0xba), message, Buffer.of(0xcc)]);
  }

  /** The modulus less `block`. */
  negate(block: Buffer): Buffer {
    const modulus = toInteger(Buffer.from(this.key.export({ format: "jwk" }).n ?? "", "base64url"));
    return Buffer.from((modulus - toInteger(block)).toString(16).padStart(this.bytes * 2, "0"), "hex");
  }
}

export class KeyPair {
  readonly public: PublicKey;

  constructor(
    private readonly rsa: Rsa,
    private readonly privatePem: string,
  ) {
    this.public = new PublicKey(createPublicKey(privatePem).export({ type: "spki", format: "pem" }).toString());
  }

  sign(hash: RsaHash, data: Uint8Array): Promise<Buffer> {
    return this.rsa.sign(this.privatePem, hash, data);
  }

  decrypt(hash: RsaHash, data: Uint8Array): Promise<Buffer> {
    return this.rsa.decrypt(this.privatePem, hash, data);
  }

  async signX931(message: Uint8Array): Promise<Buffer> {
    const signature = await this.rsa.raw(this.privatePem, this.public.padX931(message));
    const mirror = this.public.negate(signature);
    return signature.compare(mirror) < 0 ? signature : mirror;
  }
}
