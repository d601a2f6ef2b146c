/** The counts that end a minion's run. */

import { floatRepr } from "../../../python/spelling.ts";
import type { Value } from "../../../python/value.ts";
import { printable } from "../printable.ts";
import type { Style } from "../style.ts";
import { fixed, rounded } from "./numbers.ts";
import type { State } from "./state.ts";

const LABEL_WIDTH = "Succeeded: ".length;

/** Of states that ran side by side, only the longest counts. */
function runTime(states: State[]): [figure: string, unit: string] {
  const { parallel = [], serial = [] } = Object.groupBy(states, ({ fields }) =>
    fields.has("__parallel__") ? "parallel" : "serial",
  );
  const longest = parallel.reduce((most, { durationMs }) => Math.max(most, durationMs), 0);
  const ms = Math.sumPrecise(serial.map(({ durationMs }) => durationMs)) + longest;
  return ms > 999 ? [fixed(ms / 1000, 3), "s"] : [fixed(ms, 3), "ms"];
}

export function summaryLines(host: string, states: State[], changed: number, warned: number, style: Style): string[] {
  const { paint } = style;
  const counts = new Map<Value, number>();
  for (const { result, count } of states) counts.set(result, (counts.get(result) ?? 0) + count);
  const [passed = 0, failed = 0, differing = 0] = [true, false, null].map((result) => counts.get(result));
  const total = states.reduce((sum, { count }) => sum + count, 0);
  const width = LABEL_WIDTH + (total > 0 ? String(Math.max(passed, failed, differing, warned)).length : 0);
  const rule = "-".repeat(width);
  const row = (label: string, figure: number | string): string =>
    `${label}: ${String(figure).padStart(width - label.length - 2)}`;
  const percent = (count: number): string => floatRepr(rounded((count / total) * 100, 2));

  const details = [
    ...(differing > 0 ? [paint("boldYellow", `unchanged=${differing}`)] : []),
    ...(changed > 0 ? [paint("green", `changed=${changed}`)] : []),
  ];
  const failureColor = failed > 0 ? "red" : "cyan";
  const lines = [
    paint("cyan", `\nSummary for ${printable(host)}\n${rule}`),
    paint("green", row("Succeeded", passed + differing)) + (details.length > 0 ? ` (${details.join(", ")})` : ""),
    paint(failureColor, row("Failed", failed)),
  ];
  if (style.state_output_pct && total > 0) {
    lines.push(paint("green", row("Success %", percent(passed + differing))));
    lines.push(paint(failureColor, row("Failure %", percent(failed))));
  }
  if (warned > 0) lines.push(paint("boldRed", row("Warnings", warned)));
  lines.push(paint("cyan", `${rule}\nTotal states run: ${String(total).padStart(width - 7)}`));
  if (!style.state_output_profile) return lines;
  const [figure, unit] = runTime(states);
  return [...lines, paint("cyan", `Total run time: ${figure.padStart(width - 5)} ${unit}`)];
}
