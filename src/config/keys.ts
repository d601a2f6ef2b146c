import { rooted } from "./common.ts";
import type { Reader } from "./reader.ts";
import * as is from "./values.ts";

export interface KeySettings {
  autosign_file: string | undefined;
  autoreject_file: string | undefined;
  autosign_grains_dir: string | undefined;
  /** In minutes. 0 keeps a file in `minions_autosign` until it is used. */
  autosign_timeout: number;
  permissive_pki_access: boolean;
  /** The names of the files that `brine key --gen-signature` uses. */
  signing: { master_sign_key_name: string; master_pubkey_signature: string };
}

/** Kept apart, since most commands have no use for them, and each may cost a look-up in sdb. */
export const readPassphrases = (config: Reader) =>
  config.pick({ key_pass: is.text.nullable().default(null), signing_key_pass: is.text.nullable().default(null) });

export function readKeySettings(config: Reader): KeySettings {
  const optionalPath = (name: string): string | undefined => {
    const path = config.get(name, is.text.optional());
    return path ? rooted(config, path) : undefined;
  };
  return {
    autosign_file: optionalPath("autosign_file"),
    autoreject_file: optionalPath("autoreject_file"),
    autosign_grains_dir: optionalPath("autosign_grains_dir"),
    ...config.pick({
      autosign_timeout: is.number("a number of minutes, 0 or more", (value) => value >= 0).default(120),
      permissive_pki_access: is.flag.default(false),
    }),
    signing: config.pick({
      master_sign_key_name: is.name.default("master_sign"),
      master_pubkey_signature: is.name.default("master_pubkey_signature"),
    }),
  };
}
