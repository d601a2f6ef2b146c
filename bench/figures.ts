import type { Report } from "./scenario.ts";

export interface Spread {
  median: number;
  min: number;
  max: number;
  samples: number[];
}

export function spreadOf(samples: number[]): Spread {
  const sorted = samples.toSorted((a, b) => a - b);
  const at = (index: number): number => sorted[index] ?? Number.NaN;
  const middle = (sorted.length - 1) / 2;
  return {
    median: (at(Math.floor(middle)) + at(Math.ceil(middle))) / 2,
    min: at(0),
    max: at(sorted.length - 1),
    samples,
  };
}

/** Counts in full, and measurements to three digits. */
export const format = (value: number): string =>
  value.toLocaleString("en-US", Number.isInteger(value) ? {} : { maximumSignificantDigits: 3 });

export const formatSpread = ({ median, min, max }: Spread): string =>
  `${format(median)} (${format(min)} to ${format(max)})`;

type Figure = number | number[] | Spread;

function cell(figure: Figure): string {
  if (typeof figure === "number") return format(figure);
  return Array.isArray(figure) ? figure.map(format).join(", ") : formatSpread(figure);
}

/** The report of a scenario whose figures are a list of named numbers. */
export function listReport(figures: Record<string, Figure>, claims: Pick<Report, "checks" | "goals">): Report {
  const rows = Object.entries(figures).map(([name, value]) => [name, cell(value)]);
  return { table: [["Measure", "Value"], ...rows], figures, ...claims };
}

/** In Markdown, so that it can be pasted into the docs. */
export function formatTable([heading = [], ...rows]: string[][]): string {
  const widths = heading.map((_, column) => Math.max(...[heading, ...rows].map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]) => `| ${widths.map((width, column) => (row[column] ?? "").padEnd(width)).join(" | ")} |`;
  return [heading, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}

export const sumOf = <Item>(items: readonly Item[], amount: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + amount(item), 0);

export const MIB = 1024 * 1024;
