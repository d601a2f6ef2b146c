/** Keys under a heading for each state, as `salt-key` shows them. Those of relays follow, apart and indented. */
import { KEY_FOLDERS } from "../../fleet/key-folders.ts";
import { byCodePoint } from "../../python/spelling.ts";
import { pack, spliceMap } from "../../wire/msgpack.ts";
import type { Color, Paint } from "../output/colors.ts";
import { printable } from "../output/printable.ts";
import type { Printer } from "../output/printer.ts";
import { at, isHere, type Key, type KeyGroup, nameOf, type Place, stateWord } from "./place.ts";

/** The detail is a fingerprint or a PEM. */
export type Row = Key & { detail?: string };

export interface Table {
  rows: Row[];
  /** These get a heading even when they have no rows. */
  places?: Place[];
  groups?: readonly KeyGroup[];
  conflicts?: Map<string, Key[]>;
}

type Section = [place: Place, groups: Map<KeyGroup, Row[]>];
type Entry = [name: string, packed: Buffer];

const HEADINGS: [group: KeyGroup, text: string, heading: Color, rows: Color][] = [
  ["local", "Local Keys:", "boldMagenta", "magenta"],
  ["accepted", "Accepted Keys:", "boldGreen", "green"],
  ["denied", "Denied Keys:", "boldMagenta", "magenta"],
  ["pending", "Unaccepted Keys:", "boldRed", "red"],
  ["rejected", "Rejected Keys:", "boldBlue", "blue"],
];

/** As in Salt, highstate means the command's own format. */
export const wantsData = ({ chosen }: Printer): boolean => chosen !== undefined && chosen !== "highstate";

export function showKeys(print: Printer, { rows, places = [], groups = [], conflicts = new Map() }: Table): void {
  const byPlace = new Map([...places.map(empty), ...Map.groupBy(rows, ({ place }) => place)]);
  const sections = Array.from(byPlace, ([place, rows]): Section => {
    return [place, new Map([...groups.map(empty), ...Map.groupBy(rows, ({ group }) => group)])];
  });
  if (wantsData(print)) print(packTable(sections, conflicts));
  else
    print.text(
      [...sections.flatMap((each) => renderSection(each, print.paint)), ...renderConflicts(conflicts, print.paint)]
        .join("\n")
        .trimEnd(),
    );
}

const empty = <Heading>(heading: Heading): [Heading, Row[]] => [heading, []];
const folderOf = (group: KeyGroup): string => (group === "local" ? group : KEY_FOLDERS[group]);

/** This host's keys have Salt's shape, whatever else there is. */
function packTable(sections: Section[], conflicts: Map<string, Key[]>): Buffer {
  const entries = sections.flatMap(([place, groups]) => (isHere(place) ? packGroups(groups) : []));
  const relays = sections.flatMap(([place, groups]): Entry[] =>
    isHere(place) ? [] : [[nameOf(place), spliceMap([...packGroups(groups), ["current", pack(place.current)]])]],
  );
  const claim = ({ place, group, finger }: Key) => ({ relay: nameOf(place) || null, state: folderOf(group), finger });
  const claims = Array.from(conflicts, ([id, keys]): Entry => [id, pack(keys.map(claim))]);
  if (relays.length > 0) entries.push(["relays", spliceMap(relays)]);
  if (claims.length > 0) entries.push(["conflicts", spliceMap(claims)]);
  return spliceMap(entries);
}

function packGroups(groups: Section[1]): Entry[] {
  const packRows = (rows: Row[]): Buffer =>
    rows[0]?.detail === undefined
      ? pack(rows.map(({ name }) => name))
      : spliceMap(rows.map(({ name, detail }) => [name, pack(detail)]));
  return Array.from(groups, ([group, rows]) => [folderOf(group), packRows(rows)]);
}

function renderSection([place, groups]: Section, paint: Paint): string[] {
  const here = isHere(place);
  const lines = HEADINGS.flatMap(([group, heading, headingColor, rowColor]) => {
    const rows = groups.get(group)?.toSorted((left, right) => byCodePoint(left.name, right.name));
    if (!rows || (!here && rows.length === 0)) return [];
    return [paint(headingColor, heading), ...rows.map((row) => paint(rowColor, renderRow(row)))];
  });
  if (here) return lines;
  const heading = `At relay ${printable(nameOf(place))}${place.current ? "" : ", as it last reported"}:`;
  return [paint("cyan", heading), ...lines.map((line) => `  ${line}`)];
}

function renderRow({ name, detail }: Row): string {
  if (detail === undefined) return printable(name);
  return `${printable(name)}:  ${detail.split(/\r?\n/).map(printable).join("\n")}`;
}

function renderConflicts(conflicts: Map<string, Key[]>, paint: Paint): string[] {
  const lines = [...conflicts.values()].flat().map(({ name, group, place, finger }) => {
    return `  ${paint("red", printable(`${name}, ${stateWord(group)}${at(place) || " here"}:  ${finger}`))}`;
  });
  return lines.length > 0 ? [paint("boldRed", "Different keys claim one id:"), ...lines] : [];
}
