/** Who this host is to its masters, and whose key it trusts. All uplinks share it, as in Salt. */
import { join } from "node:path";
import type { UplinkSettings } from "../../config/settings.ts";
import { Gate } from "../../flow/gate.ts";
import type { Io } from "../../io/io.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { fingerprint, type KeyPair, PublicKey } from "../../wire/public-key.ts";
import { loadKeyPair } from "../key-pair.ts";
import { TOKEN_MESSAGE } from "../salt-protocol.ts";

export class Identity {
  private readonly pinning = new Gate(1);

  private constructor(
    private readonly io: Io,
    readonly settings: UplinkSettings,
    readonly keyPair: KeyPair,
    /** Proves the private key in each request. */
    readonly token: Buffer,
  ) {}

  static async load(io: Io, settings: UplinkSettings): Promise<Identity> {
    const keyPair = await loadKeyPair(io, settings, "minion");
    return new Identity(io, settings, keyPair, await keyPair.signX931(TOKEN_MESSAGE));
  }

  /** Pins the first key that it is given, and throws for any other. The file is read each time, so it can be removed. */
  trust(key: PublicKey): Promise<void> {
    return this.pinning.run(async () => {
      if (!(await this.isPinned(key))) await this.io.files.write(this.pinPath, key.pem, { mode: 0o644, durable: true });
    });
  }

  /** For a key from before a restart in place. If its file has been removed, that was to be rid of it. */
  stillTrusts(key: PublicKey): Promise<boolean> {
    return this.isPinned(key).catch(() => false);
  }

  private get pinPath(): string {
    return join(this.settings.pki_dir, this.settings.pinned_key_file);
  }

  /** False if no key is. Throws for a key that must not be trusted. */
  private async isPinned(key: PublicKey): Promise<boolean> {
    const { master_finger, hash_type, pinned_key_file } = this.settings;
    const offered = fingerprint(key.pem, hash_type);
    if (master_finger && offered !== master_finger) {
      const setting = pinned_key_file === "syndic_master.pub" ? "syndic_finger" : "master_finger";
      throw new PeerError(`the master's key has the fingerprint ${offered}, which is not ${setting}`);
    }
    const pinned = await this.io.files.read(this.pinPath);
    if (pinned && new PublicKey(pinned.toString()).pem !== key.pem) {
      throw new PeerError(
        `the master's key is not the one in ${this.pinPath}; if it was changed on purpose, remove that file`,
      );
    }
    return pinned !== undefined;
  }
}
