/** The tree and its minions as text for a terminal. */
import type { TreeMinion } from "../../control/tree/minions-call.ts";
import type { Counts, Master, Topology } from "../../control/tree/topology-call.ts";
import type { Color, Paint } from "../output/colors.ts";
import { notesOn } from "./notes.ts";
import { type Cell, type Row, table } from "./table.ts";
import { age, counted, isoTime, number, placeOf, STATE_COLORS, size, span } from "./words.ts";

const HEADINGS = ["MASTER", "LINK", "SOFTWARE", "UP", "DOWN", "UNKNOWN", "PENDING", "QUEUE", "LAG"];
/** Past this, callers with Salt's default timeout begin to miss returns. */
const LAG_NOTABLE_MS = 5000;

const sum = (counts: number[]): number => counts.reduce((total, count) => total + count, 0);
const figure = (count: number, color: Color): Cell => [number(count), count > 0 ? color : undefined];

export function drawTree({ masters, conflicts, conflicts_unlisted }: Topology, now: number, paint: Paint): string {
  const rows: Row[] = [HEADINGS];
  const lastChildren = new Map(masters.map(({ path }) => [path.slice(0, -1).join("/"), path.at(-1)]));
  const isLast = (path: string[], depth: number) => lastChildren.get(path.slice(0, depth).join("/")) === path[depth];
  for (const master of masters) {
    const { path } = master;
    const rails = path.map((_, depth) => (isLast(path, depth) ? "   " : "│  "));
    const twig = path.length === 0 ? "" : isLast(path, path.length - 1) ? "└─ " : "├─ ";
    rows.push([rails.slice(0, -1).join("") + twig + (master.id ?? placeOf([])), ...figuresOf(master, now)]);
    const indent = rails.join("") + (lastChildren.get(path.join("/")) === undefined ? "   " : "│  ");
    for (const note of notesOn(master, now)) rows.push({ line: [indent, note] });
  }
  if (masters.length > 1) rows.push(totalsOf(masters));

  const above = masters[0]?.health?.uplinks.map(({ master, state }): Row => {
    const cell: Cell =
      state === "connecting" ? [state, "boldRed"] : [state === "standby" ? state : `up, ${state}`, "green"];
    return ["Above:", master, cell];
  });
  const clashes = conflicts.flatMap(({ id, claims }): Row[] => [
    { line: [[`Different keys claim the id ${id}:`, "boldRed"]] },
    ...claims.map(({ path, finger }) => ["", placeOf(path), finger]),
  ]);
  if (conflicts_unlisted > 0) clashes.push({ line: [[`And ${counted(conflicts_unlisted, "more id")}.`, "boldRed"]] });
  const blocks = [table(above ?? [], "lll", paint), table(rows, "lllrrrrrr", paint), table(clashes, "lll", paint)];
  return blocks.filter((block) => block !== "").join("\n\n");
}

function figuresOf(master: Master, now: number): Cell[] {
  const { link, software, version, link_version, minions, keys, health } = master;
  const queues = health?.uplinks.map(({ queue }) => queue) ?? [];
  const items = sum(queues.map(({ items }) => items));
  const lagMs = Math.max(...queues.map(({ lag_ms }) => lag_ms));
  const depth = items > 0 ? `${number(items)} (${size(sum(queues.map(({ bytes }) => bytes)))})` : "0";
  return [
    link ? [`${link.state}${link.since === null ? "" : ` ${age(link.since, now)}`}`, STATE_COLORS[link.state]] : "",
    [software ?? "-", version ?? (link_version === null ? "" : `(link ${link_version})`)].join(" ").trimEnd(),
    ...minionFigures(minions),
    keys ? figure(keys.pending, "boldYellow") : "-",
    queues.length > 0 ? depth : "-",
    queues.length > 0 ? [lagMs > 0 ? span(lagMs) : "0", lagMs > LAG_NOTABLE_MS ? "boldRed" : undefined] : "-",
  ];
}

const minionFigures = (counts: Counts): Cell[] =>
  (["up", "down", "unknown"] as const).map((state) => figure(counts[state], STATE_COLORS[state]));

function totalsOf(masters: Master[]): Cell[] {
  const all = (state: keyof Counts): number => sum(masters.map(({ minions }) => minions[state]));
  const pending = figure(sum(masters.map(({ keys }) => keys?.pending ?? 0)), "boldYellow");
  return ["total", "", "", ...minionFigures({ up: all("up"), down: all("down"), unknown: all("unknown") }), pending];
}

export function drawMinions(minions: TreeMinion[], paint: Paint): string {
  const rows = minions.map(({ id, state, since, cause, paths, conflict }): Row => {
    const why = [conflict && "another key claims this id", state !== "up" && cause].filter(Boolean).join("; ");
    const when = since === null ? "-" : isoTime(since);
    return [id, [state, STATE_COLORS[state]], when, paths.map(placeOf).join(", "), [why, conflict ? "red" : undefined]];
  });
  return table([["MINION", "STATE", "SINCE", "AT", "WHY"], ...rows], "lllll", paint);
}
