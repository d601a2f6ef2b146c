import { existsSync } from "node:fs";
import { loadMasterForTools, loadPassphrases } from "../config/load.ts";
import type { MasterSettings } from "../config/settings.ts";
import { ControlClient } from "../control/socket/client.ts";
import { clock } from "../io/clock.ts";
import { network } from "../io/network.ts";
import { pack } from "../wire/msgpack.ts";
import { signIn } from "./auth.ts";
import { callerName } from "./caller-name.ts";
import { defineCommand } from "./command.ts";
import { changeKeys } from "./keys/change.ts";
import { chosenAction, type KeyAction, type KeyFlags, keyFlags, truthOf } from "./keys/flags.ts";
import { generateKeys, generateSignature } from "./keys/generate.ts";
import { describeKeys, listedStates, listKeys, warnOfUnseen } from "./keys/look.ts";
import { findKeys, type Reach } from "./keys/reach.ts";
import { RelayCommands } from "./keys/relays.ts";
import { createPrinter, type Printer } from "./output/printer.ts";

export default defineCommand({
  meta: { name: "key", description: "List, accept, reject and delete keys, here and at the relays below" },
  args: keyFlags,
  async run({ flags }) {
    const { action, match } = chosenAction(flags);
    const configDir = flags["config-dir"];
    if (action === "gen-keys") {
      // Keys are often made on a host that has no Salt.
      const settings = existsSync(configDir) ? loadMasterForTools(configDir) : undefined;
      const print = printerFor(flags, settings);
      print(pack({ return: await generateKeys(match, flags, settings?.hash_type ?? "sha256") }));
      return 0;
    }
    const settings = loadMasterForTools(configDir);
    const print = printerFor(flags, settings);
    if (action === "gen-signature") {
      await generateSignature(flags, settings, loadPassphrases(configDir).signing_key_pass);
      print(pack({ return: true }));
      return 0;
    }

    const signedIn = await signIn(flags, settings);
    const master = new ControlClient({ clock, network }, settings.sock_dir, signedIn);
    try {
      const relays = new RelayCommands(settings, flags, master);
      if (action === "list-relays") return await relays.list(print);
      if (action === "approve-relay") return await relays.approve(match);
      if (action === "withdraw-relay") return await relays.withdraw(match);
      if (action === "forget-minion") return await relays.forgetMinion(match);
      const reach: Reach = { master, own: signedIn.credentials ? "master" : "folders" };
      return await workOnKeys(settings, flags, print, reach, { action, match });
    } finally {
      master.close();
    }
  },
});

/** `--out=key` asks for this command's own format, whatever the config says. */
function printerFor({ out, ...flags }: KeyFlags, settings: MasterSettings | undefined): Printer {
  return createPrinter({ ...flags, out: out === "key" ? "highstate" : out }, settings);
}

async function workOnKeys(
  settings: MasterSettings,
  flags: KeyFlags,
  print: Printer,
  reach: Reach,
  { action, match }: { action: KeyAction; match: string },
): Promise<number> {
  if (action === "list" || action === "print" || action === "finger") {
    const states = action === "list" && listedStates(match);
    const found = await findKeys(settings, flags, reach, states ? "*" : match);
    const hashType = action === "finger" ? settings.hash_type : undefined;
    const code = states ? listKeys(print, found, states) : await describeKeys(print, found, match, hashType);
    return warnOfUnseen(found) && flags.at !== undefined ? 1 : code;
  }
  const [rotate, preserve] = [truthOf(flags, "rotate-aes-key"), truthOf(flags, "preserve-minions") ?? false];
  // A running Brine that merely finds a key gone spares nothing.
  const own = reach.own === "folders" && (rotate === false || preserve) ? "master if it runs" : reach.own;
  const found = await findKeys(settings, flags, { ...reach, own }, match);
  return changeKeys(print, flags, found, { act: action, match, user: callerName(), rotate, preserve });
}
