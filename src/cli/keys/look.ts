/** Lists keys, and shows their fingerprints and PEMs. Each function resolves to the exit code. */
import { either } from "../../config/either.ts";
import { KEY_STATES, type KeyState } from "../../fleet/key-folders.ts";
import { messageOf } from "../../observe/message.ts";
import { fingerprint } from "../../wire/public-key.ts";
import { UsageError } from "../command.ts";
import { printable } from "../output/printable.ts";
import { type Printer, printLine } from "../output/printer.ts";
import { at, type Key, nameOf, type Place, stateWord } from "./place.ts";
import type { Found } from "./reach.ts";
import { type Row, showKeys } from "./table.ts";
import { warn } from "./warn.ts";

/** Salt goes by the first letters alone. */
export function listedStates(word: string): readonly KeyState[] {
  if (/^(\*|all)/.test(word)) return KEY_STATES;
  if (/^acc/.test(word)) return ["accepted"];
  if (/^(pre|un|pend)/.test(word)) return ["pending"];
  if (/^rej/.test(word)) return ["rejected"];
  if (/^den/.test(word)) return ["denied"];
  throw new UsageError(`--list takes accepted, unaccepted, rejected, denied or all, not "${word}"`);
}

export const inStates = (keys: Key[], states: readonly KeyState[]): Key[] =>
  keys.filter(({ group }) => states.some((state) => state === group));

export function listKeys(print: Printer, { places, keys, conflicts }: Found, groups: readonly KeyState[]): number {
  showKeys(print, { rows: inStates(keys, groups), places: places.filter(({ reports }) => reports), groups, conflicts });
  return 0;
}

/** A `hashType` asks for fingerprints. The master's private key is among the local ones, so they are never printed. */
export async function describeKeys(print: Printer, found: Found, match: string, hashType?: string): Promise<number> {
  const keys = hashType ? found.keys : inStates(found.keys, KEY_STATES);
  if (keys.length === 0) return noMatch(match, KEY_STATES);
  const rows: Row[][] = [];
  for (const [place, held] of Map.groupBy(keys, (key) => key.place)) {
    try {
      rows.push(await describe(place, held, hashType));
    } catch (error) {
      warn(`cannot read the keys${at(place)}: ${messageOf(error)}`);
    }
  }
  if (rows.length > 0) showKeys(print, { rows: rows.flat(), conflicts: found.conflicts });
  return rows.flat().length === keys.length ? 0 : 1;
}

async function describe(place: Place, keys: Key[], hashType: string | undefined): Promise<Row[]> {
  if (hashType === "sha256" && keys.every(({ finger }) => finger)) {
    return keys.map((key) => ({ ...key, detail: key.finger ?? "" }));
  }
  const pems = await place.read(keys);
  return keys.flatMap((key, index) => {
    const pem = pems[index] ?? null;
    if (pem !== null) return { ...key, detail: hashType ? fingerprint(pem, hashType) : pem };
    warn(`the key of ${key.name}${at(place)} has gone, or is a link to nothing`);
    return [];
  });
}

export function noMatch(glob: string, states: readonly KeyState[]): number {
  const list = either(states.map(stateWord));
  printLine(`The key glob '${printable(glob)}' does not match any ${list} keys.`);
  return 1;
}

/** Names the relays whose keys cannot all be seen from here, and says whether there are any. */
export function warnOfUnseen({ places }: Found): boolean {
  const names = places.filter(({ reports }) => !reports).map(nameOf);
  if (names.length > 0) warn(`no keys are known of ${names.join(", ")}: stock, an older Brine, or not yet connected`);
  const crowded = places.filter(({ unlisted }) => unlisted > 0);
  for (const place of crowded) warn(`${place.unlisted} more keys that are not accepted are seen only${at(place)}`);
  return names.length + crowded.length > 0;
}
