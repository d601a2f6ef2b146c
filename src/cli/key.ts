import { loadMasterForTools } from "../config/load.ts";
import type { MasterSettings } from "../config/settings.ts";
import type { KeyState } from "../fleet/key-folders.ts";
import { files } from "../io/files.ts";
import { fingerprint } from "../wire/public-key.ts";
import { configFlags, defineCommand, type Flags, UsageError } from "./command.ts";
import type { KeyAct } from "./keys/announce.ts";
import { changeKeys } from "./keys/change.ts";
import { findKeys, KEY_STATES, type KeyGroup, readKey } from "./keys/selection.ts";
import { keyTable, type Row } from "./keys/table.ts";
import { printable } from "./output/printable.ts";
import { outputFlags, printLine } from "./output/printer.ts";

const ACTIONS = ["list", "accept", "reject", "delete", "print", "finger"] as const;
type Action = (typeof ACTIONS)[number];

// biome-ignore format: a table
const args = {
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
  yes: { type: "boolean", alias: "y", description: "Do not ask before changing keys" },
  ...outputFlags,
  ...configFlags,
} as const;

type KeyFlags = Flags<typeof args>;

export default defineCommand({
  meta: { name: "key", description: "List, accept, reject and delete minions' keys" },
  args,
  async run({ flags }) {
    const { action, match } = chosenAction(flags);
    const show = keyTable(flags);
    const configDir = flags["config-dir"];
    const settings = loadMasterForTools(configDir);
    const { pki_dir } = settings;
    // Empty lists would pass for a master with no minions.
    if (!(await files.stat(pki_dir))) throw new Error(`${pki_dir} does not exist; has a master run with this config?`);

    if (action === "list") {
      const states = listedStates(match);
      show(await findKeys(pki_dir, states, "*"), states);
      return 0;
    }
    if (action === "print" || action === "finger") {
      const rows = await describeKeys(settings, action, match);
      if (rows.length === 0) return noMatch(match, KEY_STATES);
      show(rows);
      return 0;
    }
    const states = changedStates(action, flags);
    const keys = await findKeys(pki_dir, states, match);
    if (keys.length === 0) return noMatch(match, states);
    return changeKeys(settings, { act: action, keys, ask: !flags.yes, configDir }, show);
  },
});

function chosenAction(flags: KeyFlags): { action: Action; match: string } {
  const chosen = ACTIONS.flatMap((action) => {
    const matches = [flags[action], flags[`${action}-all`] ? "*" : undefined];
    return matches.filter((match) => match !== undefined).map((match) => ({ action, match }));
  });
  if (chosen.length > 1) throw new UsageError("give one action at a time");
  return chosen[0] ?? { action: "list", match: "*" };
}

/** Salt goes by the first letters alone. */
function listedStates(word: string): readonly KeyState[] {
  if (/^(\*|all)/.test(word)) return KEY_STATES;
  if (/^acc/.test(word)) return ["accepted"];
  if (/^(pre|un|pend)/.test(word)) return ["pending"];
  if (/^rej/.test(word)) return ["rejected"];
  if (/^den/.test(word)) return ["denied"];
  throw new UsageError(`--list takes accepted, unaccepted, rejected, denied or all, not "${word}"`);
}

function changedStates(act: KeyAct, flags: KeyFlags): readonly KeyState[] {
  if (act === "delete") return KEY_STATES;
  const opposite = act === "accept" ? "rejected" : "accepted";
  const states: KeyState[] = ["pending"];
  if (flags["include-all"] || flags[`include-${opposite}`]) states.push(opposite);
  if (flags["include-denied"]) states.push("denied");
  return states;
}

async function describeKeys(settings: MasterSettings, action: "print" | "finger", match: string): Promise<Row[]> {
  // The master's private key is among the local ones, so they are never printed.
  const groups: readonly KeyGroup[] = action === "print" ? KEY_STATES : ["local", ...KEY_STATES];
  const rows: Row[] = [];
  for (const key of await findKeys(settings.pki_dir, groups, match)) {
    const pem = await readKey(key);
    rows.push({ ...key, detail: action === "print" ? pem : fingerprint(pem, settings.hash_type) });
  }
  return rows;
}

function noMatch(glob: string, states: readonly KeyState[]): number {
  const names = states.map((state) => (state === "pending" ? "unaccepted" : state));
  const list = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(names);
  printLine(`The key glob '${printable(glob)}' does not match any ${list} keys.`);
  return 1;
}
