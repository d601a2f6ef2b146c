/** Accepts, rejects and deletes keys, after showing which and asking. */
import { isGlob } from "../../config/disk.ts";
import { DONE } from "../../control/keys/key-files.ts";
import type { KeyAct } from "../../control/keys/procedures.ts";
import { KEY_STATES, type KeyState } from "../../fleet/key-folders.ts";
import { printable } from "../output/printable.ts";
import { type Printer, printLine } from "../output/printer.ts";
import { confirm } from "./confirm.ts";
import type { KeyFlags } from "./flags.ts";
import { inStates, noMatch, warnOfUnseen } from "./look.ts";
import { at, type ChangeOptions, isHere, type Key, nameOf } from "./place.ts";
import { differ, type Found } from "./reach.ts";
import { showKeys } from "./table.ts";
import { warn } from "./warn.ts";

export interface Order extends ChangeOptions {
  act: KeyAct;
  match: string;
}

/** Resolves to the exit code. A key that cannot be changed is reported, and does not stop the others. */
export async function changeKeys(print: Printer, flags: KeyFlags, found: Found, order: Order): Promise<number> {
  const { act, match, ...options } = order;
  const states = changedStates(act, flags);
  const matching = inStates(found.keys, states);
  const keys = flags.at === undefined ? plainlyMeant(matching, match, found) : matching;
  const chosen = new Set(keys);
  const left = matching.filter((key) => !chosen.has(key));
  let failed = flags.at !== undefined && warnOfUnseen(found);
  if (keys.length === 0) noMatch(match, states);
  if (left.length > 0) warn(howToReach(left, act));
  if (keys.length === 0) return 1;

  if (!(flags.quiet && flags.yes)) {
    printLine(`The following keys are going to be ${DONE[act]}:`);
    const rows = keys.map((key) => (isHere(key.place) ? key : { ...key, detail: key.finger ?? "" }));
    const conflicts = new Map([...found.conflicts].filter(([, rivals]) => rivals.some((key) => chosen.has(key))));
    showKeys(print, { rows, conflicts });
  }
  if (!flags.yes && !(await confirm(act !== "delete"))) return 0;

  for (const [place, held] of Map.groupBy(keys, (key) => key.place)) {
    const problems = await place.change(act, held, options);
    for (const [index, { name }] of held.entries()) {
      const problem = problems[index];
      if (problem !== null) warn(`cannot ${act} the key of ${name}${at(place)}: ${problem}`);
      else if (!flags.quiet) printLine(printable(`Key for minion ${name} ${DONE[act]}${at(place)}.`));
      failed ||= problem !== null;
    }
  }
  return failed ? 1 : 0;
}

function changedStates(act: KeyAct, flags: KeyFlags): readonly KeyState[] {
  if (act === "delete") return KEY_STATES;
  const opposite = act === "accept" ? "rejected" : "accepted";
  const states: KeyState[] = ["pending"];
  if (flags["include-all"] || flags[`include-${opposite}`]) states.push(opposite);
  if (flags["include-denied"]) states.push("denied");
  return states;
}

/** Without `--at`, a relay is reached only for an id that is spelled out and can mean no other key. */
function plainlyMeant(matching: Key[], match: string, { conflicts }: Found): Key[] {
  const byId = Map.groupBy(matching, ({ name }) => name);
  const below = [...new Set(match.split(","))].flatMap((id) => {
    const keys = isGlob(id) || conflicts.has(id) ? [] : (byId.get(id) ?? []);
    const scattered = keys.some(({ place }) => place !== keys[0]?.place);
    return keys.some(({ place }) => isHere(place)) || (scattered && differ(keys)) ? [] : keys;
  });
  return [...matching.filter(({ place }) => isHere(place)), ...below];
}

function howToReach(left: Key[], act: KeyAct): string {
  const relays = [...new Set(left.map(({ place }) => nameOf(place)))];
  const [count, them] = left.length === 1 ? ["1 matching key is", "it"] : [`${left.length} matching keys are`, "them"];
  return `${count} left alone at relays; to ${act} ${them}, add --at ${relays.length > 5 ? "'*'" : relays.join(",")}`;
}
