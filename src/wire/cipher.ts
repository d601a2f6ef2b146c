/** Salt's symmetric layer: iv + AES-192-CBC("pickle::" + nonce + msgpack), then an HMAC-SHA256 of both. */
import { createCipheriv, createDecipheriv, createHmac, randomFillSync, timingSafeEqual } from "node:crypto";
import { PeerError } from "./peer-error.ts";

export const KEY_BYTES = 56;
const AES_KEY_BYTES = 24;
const BLOCK_BYTES = 16;
const MAC_BYTES = 32;
const MARK = "pickle::";

export class Cipher {
  private readonly aesKey: Buffer;
  private readonly macKey: Buffer;

  /** `keyString` is the base64 of `KEY_BYTES` bytes, as it travels at sign-in. */
  constructor(readonly keyString: string) {
    const key = Buffer.from(keyString, "base64");
    if (key.length !== KEY_BYTES) throw new PeerError(`a key has ${key.length} bytes, not ${KEY_BYTES}`);
    this.aesKey = key.subarray(0, AES_KEY_BYTES);
    this.macKey = key.subarray(AES_KEY_BYTES);
  }

  /** A reply carries its request's `nonce`. */
  seal(packed: Uint8Array, nonce = ""): Buffer {
    const iv = randomFillSync(Buffer.allocUnsafe(BLOCK_BYTES));
    const aes = createCipheriv("aes-192-cbc", this.aesKey, iv);
    const parts = [iv, aes.update(Buffer.concat([Buffer.from(MARK + nonce), packed])), aes.final()];
    const mac = createHmac("sha256", this.macKey);
    for (const part of parts) mac.update(part);
    return Buffer.concat([...parts, mac.digest()]);
  }

  /** The packed value, or undefined if it was sealed with another key. */
  open(sealed: Buffer, nonce = ""): Buffer | undefined {
    const macAt = sealed.length - MAC_BYTES;
    if (macAt < 2 * BLOCK_BYTES || macAt % BLOCK_BYTES !== 0) return undefined;
    const mac = createHmac("sha256", this.macKey).update(sealed.subarray(0, macAt)).digest();
    if (!timingSafeEqual(mac, sealed.subarray(macAt))) return undefined;

    // Padding is removed here, which spares a second buffer and a copy.
    const aes = createDecipheriv("aes-192-cbc", this.aesKey, sealed.subarray(0, BLOCK_BYTES)).setAutoPadding(false);
    const plain = aes.update(sealed.subarray(BLOCK_BYTES, macAt));
    const prefix = MARK + nonce;
    if (plain.toString("latin1", 0, prefix.length) !== prefix) {
      throw new PeerError("a sealed message does not start as it must; it may answer another request");
    }
    return plain.subarray(prefix.length, plain.length - plain.readUInt8(plain.length - 1));
  }
}
