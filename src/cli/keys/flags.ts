import type { ArgsDef } from "citty";
import { authFlags } from "../auth.ts";
import { configFlags, type Flags, UsageError } from "../command.ts";
import { outputFlags } from "../output/printer.ts";

// biome-ignore format: a table
export const keyFlags = {
  list: { type: "string", alias: "l", valueHint: "state", description: "List accepted, unaccepted, rejected, denied or all keys" },
  "list-all": { type: "boolean", alias: "L", description: "List all keys (the default)" },
  accept: { type: "string", alias: "a", valueHint: "glob", description: "Accept the pending keys that match" },
  "accept-all": { type: "boolean", alias: "A", description: "Accept all pending keys" },
  reject: { type: "string", alias: "r", valueHint: "glob", description: "Reject the pending keys that match" },
  "reject-all": { type: "boolean", alias: "R", description: "Reject all pending keys" },
  delete: { type: "string", alias: "d", valueHint: "glob", description: "Delete the keys that match, in any state" },
  "delete-all": { type: "boolean", alias: "D", description: "Delete all minions' keys" },
  print: { type: "string", alias: "p", valueHint: "glob", description: "Print the public keys that match" },
  "print-all": { type: "boolean", alias: "P", description: "Print all minions' public keys" },
  finger: { type: "string", alias: "f", valueHint: "glob", description: "Show the fingerprints of the keys that match" },
  "finger-all": { type: "boolean", alias: "F", description: "Show all fingerprints, the master's own too" },
  "include-rejected": { type: "boolean", description: "Accept rejected keys too" },
  "include-accepted": { type: "boolean", description: "Reject accepted keys too" },
  "include-all": { type: "boolean", description: "Both of the above" },
  "include-denied": { type: "boolean", description: "Accept or reject denied keys too" },
  at: { type: "string", valueHint: "relay", description: "Work on the keys at these relays; a glob, or a path such as eu/paris" },
  here: { type: "boolean", description: "Work on this host's keys only" },
  yes: { type: "boolean", alias: "y", description: "Do not ask before changing keys" },
  quiet: { type: "boolean", alias: "q", description: "Do not tell of changes that succeed" },
  "rotate-aes-key": { type: "string", valueHint: "True|False", description: "Whether taking a key away replaces the shared key" },
  "preserve-minions": { type: "string", valueHint: "True|False", description: "Whether a deleted minion's grains are kept" },
  "list-relays": { type: "boolean", description: "List this master's relays, and the keys that wait to be one" },
  "approve-relay": { type: "string", valueHint: "glob", description: "Let these accepted keys act as relays" },
  "withdraw-relay": { type: "string", valueHint: "glob", description: "Take that back" },
  "forget-minion": { type: "string", valueHint: "glob", description: "No longer expect the minion that shared this relay's key" },
  "gen-keys": { type: "string", valueHint: "name", description: "Make the key pair NAME.pem and NAME.pub" },
  "gen-keys-dir": { type: "string", valueHint: "dir", description: "Where to put it; by default here" },
  keysize: { type: "string", valueHint: "bits", description: "The size of a new key; by default 2048" },
  user: { type: "string", alias: "u", valueHint: "name", description: "Who owns a new key; by default its folder's owner" },
  "gen-signature": { type: "boolean", description: "Sign the master's public key" },
  priv: { type: "string", valueHint: "file", description: "The key to sign with; by default master_sign.pem" },
  pub: { type: "string", valueHint: "file", description: "The key to sign; by default master.pub" },
  "signature-path": { type: "string", valueHint: "dir", description: "Where to put the signature; by default pki_dir" },
  "auto-create": { type: "boolean", description: "Make the signing pair if there is none" },
  ...authFlags,
  auth: { ...authFlags.auth, alias: ["eauth", "external-auth"] },
  ...outputFlags,
  out: { ...outputFlags.out, options: ["key", ...outputFlags.out.options] },
  "log-level": { type: "string", valueHint: "level", description: "No effect: this command keeps no log" },
  "log-file": { type: "string", valueHint: "file", description: "No effect" },
  "log-file-level": { type: "string", valueHint: "level", description: "No effect" },
  "hard-crash": { type: "boolean", description: "No effect" },
  ...configFlags,
} as const satisfies ArgsDef;

export type KeyFlags = Flags<typeof keyFlags>;

const KEY_ACTIONS = ["list", "accept", "reject", "delete", "print", "finger"] as const;
const HOST_ACTIONS = [
  "list-relays",
  "approve-relay",
  "withdraw-relay",
  "forget-minion",
  "gen-keys",
  "gen-signature",
] as const;

export type KeyAction = (typeof KEY_ACTIONS)[number];
export type Action = KeyAction | (typeof HOST_ACTIONS)[number];

export function chosenAction(flags: KeyFlags): { action: Action; match: string } {
  const given: [Action, string | boolean | undefined][] = [
    ...[...KEY_ACTIONS, ...HOST_ACTIONS].map((action): [Action, string | boolean | undefined] => [
      action,
      flags[action],
    ]),
    ...KEY_ACTIONS.map((action): [Action, boolean] => [action, flags[`${action}-all`]]),
  ];
  const chosen = given.filter(([, value]) => value !== undefined && value !== false);
  if (chosen.length > 1) throw new UsageError("give one action at a time");
  const [action, value] = chosen[0] ?? ["list", true];
  if (flags.at !== undefined && flags.here) throw new UsageError("give --at or --here, not both");
  const distant = (["at", "auth"] as const).find((name) => flags[name] !== undefined);
  if (distant && HOST_ACTIONS.some((each) => each === action)) {
    throw new UsageError(`--${action} works on this host's files, and takes no --${distant}`);
  }
  return { action, match: typeof value === "string" ? value : "*" };
}

export function truthOf(flags: KeyFlags, name: "rotate-aes-key" | "preserve-minions"): boolean | null {
  const text = flags[name];
  if (text === undefined) return null;
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  throw new UsageError(`--${name} takes True or False, not "${text}"`);
}
