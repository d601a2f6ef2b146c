import { format, formatSpread, type Spread } from "../figures.ts";
import type { Report } from "../scenario.ts";
import { type Figures, type Row, rowsOf } from "./rows.ts";
import { STOCK } from "./tree.ts";

const spreadCell = (spread: Spread | undefined): string => (spread ? formatSpread(spread) : "");

function cellsOf({ title, unit, yardstick, brine, other, ratio, goal }: Row): string[] {
  const [beside, bound] = yardstick ? [` beside ${yardstick}`, "at most"] : ["", "at least"];
  const verdict = ratio === undefined ? [] : [format(ratio), goal ? `${bound} ${goal}` : ""];
  return [`${title}${beside}, ${unit}`, spreadCell(other), spreadCell(brine), ...verdict];
}

const claimOf = ({ title, yardstick, goal }: Row): string =>
  yardstick ? `${title}: within ${goal} times ${yardstick}` : `${title}: ${goal} times less than Salt`;

export function reportOf(stock: Figures | undefined, brine: Figures | undefined, stockSettings: object): Report {
  const rows = rowsOf(stock ?? {}, brine ?? {});
  const ratios = Object.fromEntries(rows.map(({ name, ratio }) => [name, ratio]));
  const sides = stock && brine ? { stock, brine } : (stock ?? brine);
  return {
    table: [["Median (range)", `Salt ${STOCK}, or yardstick`, "Brine", "Ratio", "Goal"], ...rows.map(cellsOf)],
    figures: { ...sides, ratios, rows, ...(stock && { stockSettings }) },
    checks: brine ? { "Brine announced no return twice": brine.duplicates === 0 } : {},
    goals: {
      ...(stock && { "Salt was charged for no return that came twice": stock.duplicates === 0 }),
      ...Object.fromEntries(rows.flatMap((row) => (row.met === undefined ? [] : [[claimOf(row), row.met]]))),
    },
  };
}
