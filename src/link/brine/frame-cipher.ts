/** A link's frames: a length, then AES-256-GCM. The nonce counts frames, so none can be replayed, reordered or left out. */
import { createCipheriv, createDecipheriv, hkdfSync } from "node:crypto";
import type { Cipher } from "../../wire/cipher.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Offer, Welcome } from "./messages.ts";

export const TAG_BYTES = 16;

/** One direction of one link. */
export class FrameCipher {
  private readonly key: Buffer;
  private readonly nonce = Buffer.alloc(12);
  private frames = 0;

  constructor(session: Cipher, offer: Offer, welcome: Welcome, direction: "up" | "down") {
    const salt = offer.nonce + welcome.nonce;
    this.key = Buffer.from(hkdfSync("sha256", session.keyString, salt, `brine link ${direction}`, 32));
  }

  seal(plain: Buffer): Buffer {
    const aes = createCipheriv("aes-256-gcm", this.key, this.nextNonce());
    const sealed = Buffer.concat([Buffer.alloc(4), aes.update(plain), aes.final(), aes.getAuthTag()]);
    sealed.writeUInt32BE(sealed.length - 4);
    return sealed;
  }

  /** `sealed` is without its length. */
  open(sealed: Buffer): Buffer {
    try {
      const aes = createDecipheriv("aes-256-gcm", this.key, this.nextNonce(), { authTagLength: TAG_BYTES });
      aes.setAuthTag(sealed.subarray(-TAG_BYTES));
      const plain = aes.update(sealed.subarray(0, -TAG_BYTES));
      aes.final();
      return plain;
    } catch {
      throw new PeerError("a frame on a Brine link is not authentic");
    }
  }

  private nextNonce(): Buffer {
    this.nonce.writeUIntBE(this.frames++, 6, 6);
    return this.nonce;
  }
}
