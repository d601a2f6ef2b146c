/** Salt's symmetric layer: iv + AES-192-CBC("pickle::" + nonce + msgpack), then an HMAC-SHA256 of both. */
import {
  type Cipheriv,
  createCipheriv,
  createDecipheriv,
  type Decipheriv,
  randomFillSync,
  timingSafeEqual,
} from "node:crypto";
import { type Sliced, slicesOf } from "./parts.ts";
import { PeerError } from "./peer-error.ts";
import { Writer } from "./writer.ts";

export const KEY_BYTES = 56;
const AES_KEY_BYTES = 24;
const BLOCK_BYTES = 16;
const MAC_BYTES = 32;
const MARK = "pickle::";

const NO_IV = Buffer.alloc(BLOCK_BYTES);
const PADDINGS = Array.from({ length: BLOCK_BYTES }, (_, used) => Buffer.alloc(BLOCK_BYTES - used, BLOCK_BYTES - used));

const writer = new Writer();
const digest = Buffer.alloc(MAC_BYTES);
/** Asking the system for each block took as long as the encryption. */
const randomBlocks = Buffer.alloc(256 * BLOCK_BYTES);
let randomAt = 0;

function writeRandomBlock(): void {
  if (randomAt === 0) randomFillSync(randomBlocks);
  writer.bytes(randomBlocks, randomAt, randomAt + BLOCK_BYTES);
  randomAt = (randomAt + BLOCK_BYTES) % randomBlocks.length;
}

/**
 * Setting AES up costs three times what a small message does, so each direction is one endless CBC stream. A message
 * starts with a random block, whose ciphertext is its IV, and a reader passes over what that IV decrypts to.
 */
export class Cipher {
  private readonly key: Buffer;
  private encrypting: Cipheriv | undefined;
  private decrypting: Decipheriv | undefined;
  private keyedMac: Bun.CryptoHasher | undefined;

  /** `keyString` is the base64 of `KEY_BYTES` bytes, as it travels at sign-in. */
  constructor(readonly keyString: string) {
    this.key = Buffer.from(keyString, "base64");
    if (this.key.length !== KEY_BYTES) throw new PeerError(`a key has ${this.key.length} bytes, not ${KEY_BYTES}`);
  }

  /** A reply carries its request's `nonce`. */
  seal(packed: Uint8Array, nonce = ""): Buffer {
    writer.begin();
    writeRandomBlock();
    writer.utf8(MARK).utf8(nonce).bytes(packed);
    writer.bytes(PADDINGS[writer.length % BLOCK_BYTES] as Buffer);
    this.encrypting ??= createCipheriv("aes-192-cbc", this.aesKey, NO_IV).setAutoPadding(false);
    const encrypted = this.encrypting.update(writer.finish());
    return writer.bytes(encrypted).bytes(this.macOf(encrypted)).finish();
  }

  /** The packed value, or undefined if it was sealed with another key. */
  open(sealed: Buffer, nonce = ""): Buffer | undefined {
    const encrypted = encryptedIn(sealed);
    if (!encrypted || !endsWith(sealed, this.macOf(encrypted))) return undefined;
    this.decrypting ??= this.newDecipher();
    return unwrap(this.decrypting.update(encrypted), nonce);
  }

  /** Like `open`, for a large request: 50 MB at once stalled the event loop for 85 ms. */
  *openInSlices(sealed: Buffer): Sliced<Buffer | undefined> {
    const encrypted = encryptedIn(sealed);
    if (!encrypted) return undefined;
    const mac = this.newMac();
    for (const slice of slicesOf(encrypted)) {
      mac.update(slice);
      yield;
    }
    if (!endsWith(sealed, mac.digest())) return undefined;
    // Other messages use the endless stream meanwhile.
    const decipher = this.newDecipher();
    const plain = Buffer.allocUnsafeSlow(encrypted.length);
    let at = 0;
    for (const slice of slicesOf(encrypted)) {
      at += decipher.update(slice).copy(plain, at);
      yield;
    }
    return unwrap(plain, "");
  }

  private get aesKey(): Buffer {
    return this.key.subarray(0, AES_KEY_BYTES);
  }

  /** Good until the next call. */
  private macOf(bytes: Buffer): Buffer {
    this.newMac().update(bytes).digest(digest);
    return digest;
  }

  private newMac(): Bun.CryptoHasher {
    this.keyedMac ??= new Bun.CryptoHasher("sha256", this.key.subarray(AES_KEY_BYTES));
    return this.keyedMac.copy();
  }

  private newDecipher(): Decipheriv {
    return createDecipheriv("aes-192-cbc", this.aesKey, NO_IV).setAutoPadding(false);
  }
}

/** Undefined unless it is an IV and whole blocks. */
function encryptedIn(sealed: Buffer): Buffer | undefined {
  const macAt = sealed.length - MAC_BYTES;
  return macAt >= 2 * BLOCK_BYTES && macAt % BLOCK_BYTES === 0 ? sealed.subarray(0, macAt) : undefined;
}

const endsWith = (sealed: Buffer, mac: Buffer): boolean => timingSafeEqual(mac, sealed.subarray(-MAC_BYTES));

/** Takes off the IV's block, the prefix and the padding. */
function unwrap(plain: Buffer, nonce: string): Buffer {
  const prefix = MARK + nonce;
  const start = BLOCK_BYTES + prefix.length;
  if (plain.toString("latin1", BLOCK_BYTES, start) !== prefix) {
    throw new PeerError("a sealed message does not start as it must; it may answer another request");
  }
  return plain.subarray(start, Math.max(start, plain.length - plain.readUInt8(plain.length - 1)));
}
