/** Keys under a heading for each state, as `salt-key` shows them. */
import { KEY_FOLDERS } from "../../fleet/key-folders.ts";
import { pack, spliceMap } from "../../wire/msgpack.ts";
import type { Color, Paint } from "../output/colors.ts";
import { printable } from "../output/printable.ts";
import { createPrinter, type OutputFlags, paintFor, printLine } from "../output/printer.ts";
import { byCodePoint } from "../output/python.ts";
import type { Key, KeyGroup } from "./selection.ts";

/** The detail is a fingerprint or a PEM. */
export type Row = Key & { detail?: string };

/** `groups` get a heading even when they have no rows. */
export type ShowKeys = (rows: Row[], groups?: readonly KeyGroup[]) => void;

const HEADINGS: [group: KeyGroup, text: string, heading: Color, rows: Color][] = [
  ["local", "Local Keys:", "boldMagenta", "magenta"],
  ["accepted", "Accepted Keys:", "boldGreen", "green"],
  ["denied", "Denied Keys:", "boldMagenta", "magenta"],
  ["pending", "Unaccepted Keys:", "boldRed", "red"],
  ["rejected", "Rejected Keys:", "boldBlue", "blue"],
];

export function keyTable(flags: OutputFlags): ShowKeys {
  const print = createPrinter(flags);
  return (rows, groups = []) => {
    const table = new Map([
      ...groups.map((group): [KeyGroup, Row[]] => [group, []]),
      ...Map.groupBy(rows, ({ group }) => group),
    ]);
    if (flags.out) print(packTable(table));
    else printLine(renderTable(table, paintFor(flags)));
  };
}

function packTable(table: Map<KeyGroup, Row[]>): Buffer {
  const packRows = (rows: Row[]): Buffer =>
    rows[0]?.detail === undefined
      ? pack(rows.map(({ name }) => name))
      : spliceMap(rows.map(({ name, detail }) => [name, pack(detail)]));
  return spliceMap(
    Array.from(table, ([group, rows]) => [group === "local" ? group : KEY_FOLDERS[group], packRows(rows)]),
  );
}

function renderTable(table: Map<KeyGroup, Row[]>, paint: Paint): string {
  const lines = HEADINGS.flatMap(([group, heading, headingColor, rowColor]) => {
    const rows = table.get(group)?.toSorted((left, right) => byCodePoint(left.name, right.name));
    return rows ? [paint(headingColor, heading), ...rows.map((row) => paint(rowColor, renderRow(row)))] : [];
  });
  return lines.join("\n").trimEnd();
}

function renderRow({ name, detail }: Row): string {
  if (detail === undefined) return printable(name);
  return `${printable(name)}:  ${detail.split(/\r?\n/).map(printable).join("\n")}`;
}
