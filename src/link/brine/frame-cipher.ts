/** A link's frames: a length, then AES-256-GCM. The nonce counts frames, so none can be replayed, reordered or left out. */
import { createCipheriv, createDecipheriv, hkdfSync } from "node:crypto";
import type { Cipher } from "../../wire/cipher.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Offer, Welcome } from "./messages.ts";
import type { SavedCipher } from "./saved.ts";

export const TAG_BYTES = 16;

export type Ciphers = Record<"sending" | "receiving", SavedCipher>;

/** For the end of a new link that `sends` this way. */
export function newCiphers(session: Cipher, offer: Offer, welcome: Welcome, sends: "up" | "down"): Ciphers {
  const cipher = (direction: string): SavedCipher => {
    const key = hkdfSync("sha256", session.keyString, offer.nonce + welcome.nonce, `brine link ${direction}`, 32);
    return { key: Buffer.from(key), frames: 0 };
  };
  return { sending: cipher(sends), receiving: cipher(sends === "up" ? "down" : "up") };
}

/** One direction of one link. */
export class FrameCipher {
  private readonly key: Buffer;
  private readonly nonce = Buffer.alloc(12);
  private frames: number;

  constructor({ key, frames }: SavedCipher) {
    this.key = key;
    this.frames = frames;
  }

  /** The parts are joined only once they are encrypted, which spares a copy of each. */
  seal(parts: Buffer[]): Buffer {
    const aes = createCipheriv("aes-256-gcm", this.key, this.nextNonce());
    const encrypted = parts.map((part) => aes.update(part));
    const sealed = Buffer.concat([Buffer.allocUnsafe(4), ...encrypted, aes.final(), aes.getAuthTag()]);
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

  /** Nothing that is sealed after this may be sent, since the next program would use its nonce again. */
  save(): SavedCipher {
    return { key: this.key, frames: this.frames };
  }

  private nextNonce(): Buffer {
    this.nonce.writeUIntBE(this.frames++, 6, 6);
    return this.nonce;
  }
}
