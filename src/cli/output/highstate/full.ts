/** A state with all its details. */

import { str } from "../../../python/repr.ts";
import type { Color } from "../colors.ts";
import { printableLines } from "../printable.ts";
import type { Style } from "../style.ts";
import type { State } from "./state.ts";
import { wrap } from "./wrap.ts";

export const MARGIN = " ".repeat(14);
const WIDTH = 80;

function commentOf(state: State): string {
  const comment = str(state.need("comment")).trim().replaceAll("\n", `\n${MARGIN}`);
  const data = state.fields.get("data");
  if (data === undefined) return comment;
  if (data instanceof Map) return comment + [...data].map(([key, item]) => `\n\t\t${str(key)}: ${str(item)}`).join("");
  return [comment, ...[data].flat().map(str)].join(" ");
}

/** `changes` are already fit to print. */
export function fullLines(state: State, name: string, color: Color, changes: string, style: Style): string[] {
  const { paint } = style;
  const { fields, warnings } = state;
  const [module, id = "", , fun] = state.parts;
  const rows: [label: string, text: string][] = [
    ["ID", id],
    ["Function", `${module}.${fun}`],
  ];
  if (name !== id) rows.push(["Name", name]);
  rows.push(["Result", str(state.result)], ["Comment", commentOf(state)]);
  if (style.state_output_profile && fields.has("start_time")) {
    const duration = fields.has("duration") ? str(state.need("duration")) : "";
    rows.push(["Started", str(state.need("start_time"))], ["Duration", duration && `${duration} ms`]);
  }
  const lines = [
    paint(color, "----------"),
    ...rows.map(([label, text]) => `    ${paint(color, `${label.padStart(8)}: ${printableLines(text)}`)}`),
    paint(color, `     Changes:   ${changes}`),
  ];
  if (warnings === undefined) return lines;
  const wrapped = wrap(warnings, WIDTH - MARGIN.length).join(`\n${MARGIN}`);
  return [...lines, `   ${paint("boldRed", ` Warnings: ${printableLines(wrapped.trimStart())}`)}`];
}
