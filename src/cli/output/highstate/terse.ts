/** A state on one line. */

import { isTruthy, lengthOf, str } from "../../../python/repr.ts";
import type { Color } from "../colors.ts";
import { printableLines } from "../printable.ts";
import type { Style } from "../style.ts";
import { misfit, type State } from "./state.ts";

/** The part of Python's formats that suits text: `{1}`, `{}`, `{6[field]}`, `!s`, a fill, an alignment, a width, a cut. */
const FIELD = /\{\{|\}\}|\{(\d*)(?:\[([^\]]*)\])?(?:!s)?(?::(?:(.)?([<^>]))?(\d*)(?:\.(\d+))?s?)?\}|[{}]/g;

function pad(text: string, width: number, align = "<", filler = " "): string {
  const room = Math.max(0, width - lengthOf(text));
  const before = align === ">" ? room : align === "^" ? room >> 1 : 0;
  return filler.repeat(before) + text + filler.repeat(room - before);
}

function applyFormat(format: string, values: string[], fieldOf: (name: string) => string): string {
  let next = 0;
  return format.replaceAll(FIELD, (whole, index, name, filler, align, width, cut) => {
    if (whole === "{{" || whole === "}}") return whole.slice(1);
    if (index === undefined) misfit();
    const text = name === undefined ? (values[index === "" ? next++ : Number(index)] ?? misfit()) : fieldOf(name);
    return pad(cut === undefined ? text : [...text].slice(0, Number(cut)).join(""), Number(width ?? 0), align, filler);
  });
}

function outcomeOf(state: State): string {
  if (state.result === false) return "Failed";
  if (state.result === null) return "Differs";
  return isTruthy(state.need("changes")) ? "Changed" : "Clean";
}

function formatFor(tabular: Style["state_tabular"], timed: boolean): string {
  if (typeof tabular === "string") return tabular;
  if (tabular) return `{0}${timed ? "{6[start_time]} [{6[duration]:>7} ms] " : ""}{2:>10}.{3:10} {4:7}   Name: {1}{5}`;
  const times = timed ? " - Started: {6[start_time]} - Duration: {6[duration]} ms" : "";
  return ` {0} Name: {1} - Function: {2}.{3} - Result: {4}${times}{5}`;
}

export function terseLine(state: State, name: string, color: Color, style: Style): string {
  const { paint, state_tabular: tabular, state_output_profile: profile } = style;
  const { parts, fields, warnings } = state;
  const [start = "", end = ""] = paint(color, "|").split("|");
  const texts = [name, parts[0] ?? "", parts.at(-1) ?? "", outcomeOf(state)].map(printableLines);
  const format = formatFor(tabular, profile && fields.has("start_time"));
  const line = applyFormat(format, [start, ...texts, end], (field) => printableLines(str(state.need(field))));
  if (warnings === undefined || typeof tabular === "string") return line;
  return paint("boldRed", `Warnings:\n${printableLines(warnings)}`) + (tabular ? "\n" : "") + line;
}
