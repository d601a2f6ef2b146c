/** Lays out what was found, with what blocks a swap first and the conclusion last. */
import { relative } from "node:path";
import type { Judged } from "../../config/verdicts/judge.ts";
import type { Color, Paint } from "../output/colors.ts";
import { printable } from "../output/printable.ts";
import { counted, number } from "../tree/words.ts";
import type { Finding, Item, Level } from "./finding.ts";

const JSON_VERSION = 1;
const COLUMNS = 110;
const ITEMS_SHOWN = 20;
/** A longer name does not push every note to the right. */
const NAME_CHARS_MAX = 48;

export interface Report {
  folder: string;
  role: "master" | "syndic";
  ready: boolean;
  findings: Finding[];
  settings: Pick<Judged, "setting" | "verdict" | "why" | "file" | "line">[];
}

const LEVELS: [Level, string, Color][] = [
  ["blocker", "Blocks a swap", "boldRed"],
  ["warning", "Worth a look", "boldYellow"],
  ["ok", "In order", "boldGreen"],
];

const VERDICTS: [Judged["verdict"], string][] = [
  ["refused", "Settings that Brine cannot honour"],
  ["ignored", "Settings that Brine would start without"],
  ["unknown", "Settings that are not Salt's"],
  ["needless", "Settings without effect"],
  ["bridged", "Settings handed to the bridge"],
  ["honoured", "Settings honoured"],
];

function aligned(rows: string[][]): string[] {
  const cells = rows.map((row) => row.map(printable));
  const widthOf = (column: number): number =>
    Math.max(0, ...cells.map((row) => row[column]?.length ?? 0).filter((length) => length <= NAME_CHARS_MAX));
  const widths = cells[0]?.map((_, column) => widthOf(column)) ?? [];
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

function itemLines(items: Item[]): string[] {
  const lines = aligned(items.slice(0, ITEMS_SHOWN).map(({ name, note }) => [name, note]));
  const more = items.length - ITEMS_SHOWN;
  return [...lines, ...(more > 0 ? [`and ${number(more)} more, which --json lists`] : [])].map((line) => `  ${line}`);
}

function findingLines(findings: Finding[], width: number): string[] {
  return findings.flatMap(({ topic, text, items }, index) => {
    const lines = [...Bun.wrapAnsi(printable(text), COLUMNS - width).split("\n"), ...itemLines(items)];
    const label = topic === findings[index - 1]?.topic ? "" : topic;
    return lines.map((line, at) => (at === 0 ? label : "").padEnd(width) + line);
  });
}

function conclusion({ findings, ready, role }: Report, paint: Paint): string {
  const count = (wanted: Level): number => findings.filter(({ level }) => level === wanted).length;
  const warnings = count("warning") > 0 ? ` ${counted(count("warning"), "warning")} to look at.` : "";
  const verdict = ready
    ? paint("boldGreen", `Nothing blocks a swap to brine ${role}.`)
    : paint("boldRed", `Not ready for brine ${role}: ${counted(count("blocker"), "blocker")}.`);
  return verdict + warnings;
}

/** JSON allows DEL and the C1 controls bare, but a terminal acts on them. */
export const asJson = (report: Report): string =>
  JSON.stringify({ version: JSON_VERSION, ...report }, null, 2).replaceAll(
    /[\x7f-\x9f]/g,
    (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
  );

export function layOut(report: Report, paint: Paint): string {
  const { folder, role, findings, settings } = report;
  const section = (heading: string, lines: string[]): string[] =>
    lines.length > 0 ? [[heading, ...lines.map((line) => `  ${line}`)].join("\n")] : [];
  const width = Math.max(...findings.map(({ topic }) => topic.length)) + 2;
  const placeOf = (file: string): string => (file.startsWith(`${folder}/`) ? relative(folder, file) : file);
  return [
    `Checked ${printable(folder)} for brine ${role}. Nothing was changed.`,
    ...LEVELS.flatMap(([wanted, heading, color]) =>
      section(
        paint(color, heading),
        findingLines(
          findings.filter(({ level }) => level === wanted),
          width,
        ),
      ),
    ),
    ...VERDICTS.flatMap(([wanted, heading]) => {
      const rows = settings.filter(({ verdict }) => verdict === wanted);
      return section(
        paint("boldBlue", heading),
        aligned(rows.map(({ setting, file, line, why }) => [`${placeOf(file)}:${line}`, setting, why])),
      );
    }),
    conclusion(report, paint),
  ].join("\n\n");
}
