import { growthPanel } from "./growth.ts";
import { ratioPanels } from "./ratios.ts";
import type { Results } from "./results.ts";
import { documentOf, label, MARGIN, type Panel } from "./svg.ts";

function panelsOf(results: Results): Panel[] {
  if (results.scenario === "scale") return [growthPanel(results.figures.steps)];
  const panels = ratioPanels(results.figures.rows);
  if (panels.length === 0) throw new Error("The results of compare hold no ratio with a goal; measure both sides");
  return panels;
}

export function chartOf(all: Results[]): string {
  const machines = new Set(all.map(({ machine }) => `${machine.cores} cores of ${machine.cpu ?? "an unknown CPU"}`));
  const caption = { height: 8, shapes: [label("faint", MARGIN, 8, `Measured on ${[...machines].join(" and on ")}`)] };
  return documentOf("Brine's benchmark results", [...all.flatMap(panelsOf), caption]);
}
