import type { MasterSettings } from "../../config/settings.ts";
import type { Cipher } from "../../wire/cipher.ts";
import { pack } from "../../wire/msgpack.ts";
import { type KeyPair, signingHash } from "../../wire/public-key.ts";

/** Makes the envelope that all stock subscribers get. */
export class PublishSealer {
  private ready: { load: Buffer; key: Cipher; envelope: Promise<Buffer> } | undefined;

  constructor(
    private readonly keyPair: KeyPair,
    private readonly settings: Pick<MasterSettings, "sign_pub_messages" | "publish_signing_algorithm">,
  ) {}

  /** Starts on a load that is about to be asked for. Signing during the commit takes a millisecond off a ping. */
  anticipate(load: Buffer, key: Cipher): void {
    this.ready = { load, key, envelope: this.make(load, key) };
    this.ready.envelope.catch(() => {});
  }

  seal(load: Buffer, key: Cipher): Promise<Buffer> {
    const { ready } = this;
    this.ready = undefined;
    return ready?.key === key && ready.load.equals(load) ? ready.envelope : this.make(load, key);
  }

  private async make(load: Buffer, key: Cipher): Promise<Buffer> {
    const { sign_pub_messages, publish_signing_algorithm: sig_algo } = this.settings;
    const sealed = key.seal(load);
    const hash = sign_pub_messages && signingHash(sig_algo);
    const signature = hash && { sig_algo, sig: await this.keyPair.sign(hash, sealed) };
    return pack({ enc: "aes", load: sealed, ...signature });
  }
}
