/** The main table's ratios as bars, each with a mark at its goal. */
import { format } from "../figures.ts";
import type { Row } from "./results.ts";
import { heading, label, line, linear, MARGIN, type Panel, shape, ticksTo, WIDTH } from "./svg.ts";

const LEFT = 360;
const RIGHT = WIDTH - 190;
const TOP = 30;
const ROW_HEIGHT = 26;

type Judged = Row & { ratio: number; goal: number };

const isJudged = (row: Row): row is Judged => row.ratio !== undefined && row.goal !== undefined;

function panelOf(title: string, rows: Judged[]): Panel[] {
  if (rows.length === 0) return [];
  const ticks = ticksTo(Math.max(...rows.flatMap(({ ratio, goal }) => [ratio, goal])));
  const xOf = linear(0, Math.max(...ticks), LEFT, RIGHT);
  const bottom = TOP + ROW_HEIGHT * rows.length;
  const axis = ticks.flatMap((tick) => [
    line("grid", xOf(tick), TOP, xOf(tick), bottom),
    label("faint", xOf(tick), bottom + 15, format(tick), { "text-anchor": "middle" }),
  ]);
  const bars = rows.flatMap(({ title, yardstick, ratio, goal, met }, index) => {
    const y = TOP + ROW_HEIGHT * (index + 0.5);
    const color = met ? "first" : "second";
    return [
      label("ink", MARGIN, y + 4, yardstick ? `${title} / ${yardstick}` : title),
      shape("rect", color, { x: LEFT, y: y - 7, width: xOf(ratio) - LEFT, height: 14 }),
      line("ink", xOf(goal), y - 11, xOf(goal), y + 11, 2),
      label(color, RIGHT + 54, y + 4, `${format(ratio)}×`, { "text-anchor": "end", "font-weight": 600 }),
      label("faint", RIGHT + 62, y + 4, `goal ${goal}${met ? "" : ", missed"}`),
    ];
  });
  return [{ height: bottom + 18, shapes: [heading(title), ...axis, ...bars] }];
}

export function ratioPanels(rows: Row[]): Panel[] {
  const judged = rows.filter(isJudged);
  const besideSalt = judged.filter((row) => !row.yardstick);
  const besideYardsticks = judged.filter((row) => row.yardstick);
  return [
    ...panelOf("Times less than stock Salt: longer is better, and the mark is the goal", besideSalt),
    ...panelOf("Times a yardstick: shorter is better", besideYardsticks),
  ];
}
