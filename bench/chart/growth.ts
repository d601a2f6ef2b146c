/** CPU per return against the size of the fleet. */
import { format } from "../figures.ts";
import type { Step } from "./results.ts";
import { heading, label, line, linear, logarithmic, type Panel, shape, ticksTo, WIDTH } from "./svg.ts";

const LEFT = 70;
const RIGHT = WIDTH - 30;
const TOP = 52;
const BOTTOM = 240;
/** Room beside the first and the last size, as a factor. */
const INSET = 1.3;
const MIDDLE = { "text-anchor": "middle" };

/** `shift` keeps the figures of two close lines apart. */
const SERIES = [
  { figure: "relayCpuUs", name: "Relays", color: "first", shift: -8 },
  { figure: "topCpuUs", name: "Top", color: "second", shift: 17 },
] as const;

export function growthPanel(steps: Step[]): Panel {
  const sizes = steps.map(({ minions }) => minions);
  const ticks = ticksTo(Math.max(...steps.flatMap((step) => SERIES.map(({ figure }) => step[figure].max))));
  const xOf = logarithmic(Math.min(...sizes) / INSET, Math.max(...sizes) * INSET, LEFT, RIGHT);
  const yOf = linear(0, Math.max(...ticks), BOTTOM, TOP);
  const axes = [
    ...ticks.flatMap((tick) => [
      line("grid", LEFT, yOf(tick), RIGHT, yOf(tick)),
      label("faint", LEFT - 8, yOf(tick) + 4, `${format(tick)} µs`, { "text-anchor": "end" }),
    ]),
    ...sizes.map((size) => label("faint", xOf(size), BOTTOM + 18, format(size), MIDDLE)),
    label("faint", (LEFT + RIGHT) / 2, BOTTOM + 36, "Minions, on a logarithmic scale", MIDDLE),
  ];
  const lines = SERIES.flatMap(({ figure, name, color, shift }, index) => {
    const points = steps.map((step) => ({ x: xOf(step.minions), y: yOf(step[figure].median), ...step[figure] }));
    const path = points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
    return [
      shape("circle", color, { cx: LEFT + 4 + 80 * index, cy: 34, r: 4 }),
      label(color, LEFT + 14 + 80 * index, 38, name),
      shape("polyline", color, { points: path, "stroke-width": 2 }),
      ...points.flatMap(({ x, y, median, min, max }) => [
        line(color, x, yOf(min), x, yOf(max)),
        shape("circle", color, { cx: x, cy: y, r: 4 }),
        label(color, x + 7, y + shift, format(median)),
      ]),
    ];
  });
  const title = heading("CPU per return as the fleet grows: median and range");
  return { height: BOTTOM + 38, shapes: [title, ...axes, ...lines] };
}
