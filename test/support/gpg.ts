import { join } from "node:path";
import { run, succeeded } from "./command.ts";
import { installGpg } from "./extras.ts";
import { scratchFolder, writeFiles } from "./scratch.ts";

/** A `gpg_keydir` with one key that has no passphrase. Its agent ends by itself when the folder is removed. */
export class Keyring {
  readonly folder = scratchFolder();

  static async create(): Promise<Keyring> {
    const keyring = new Keyring();
    await keyring.gpg("--passphrase=", "--quick-generate-key", "salt", "future-default", "default", "never");
    return keyring;
  }

  /** The armoured message, as `#!yaml|gpg` takes it. */
  encrypt(secret: string): Promise<string> {
    writeFiles(this.folder, { secret });
    return this.gpg("--armor", "--recipient=salt", "--output=-", "--encrypt", join(this.folder, "secret"));
  }

  private async gpg(...args: string[]): Promise<string> {
    return succeeded(await run([await installGpg(), "--batch", "--homedir", this.folder, ...args])).stdout;
  }
}
