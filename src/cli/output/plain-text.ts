/** The outputters that have no colours, and spell values as Python does. */

import { pformat } from "../../python/pprint.ts";
import { str } from "../../python/repr.ts";
import { splitLines } from "../../python/spelling.ts";
import { printable, printableLines } from "./printable.ts";
import { Misfit, type Outputter } from "./style.ts";

/** Each line of a result, after its minion's id. */
export const renderTxt: Outputter = (value) => {
  if (!(value instanceof Map)) return printableLines(typeof value === "string" ? value : pformat(value));
  const lines = [...value].flatMap(([key, item]) => splitLines(str(item)).map((line) => `${str(key)}: ${line}`));
  return lines.map(printable).join("\n");
};

export const renderRaw: Outputter = (value) => printableLines(str(value));

export const renderPprint: Outputter = (value, { output_indent = -1 }) =>
  printableLines(pformat(value, output_indent < 0 ? 1 : output_indent));

export const renderValues: Outputter = (value) => {
  if (!(value instanceof Map)) throw new Misfit();
  return printableLines([...value.values()].flat().map(str).join("\n"));
};
