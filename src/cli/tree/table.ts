import type { Color, Paint } from "../output/colors.ts";
import { printable } from "../output/printable.ts";

export type Cell = string | [text: string, color: Color | undefined];

/** A `line` stands outside the columns. */
export type Row = Cell[] | { line: Cell[] };

const partsOf = (cell: Cell): [string, Color | undefined] => (typeof cell === "string" ? [cell, undefined] : cell);

/** `align` has an "l" or an "r" for each column. */
export function table(rows: Row[], align: string, paint: Paint): string {
  const widthOf = (cell: Cell): number => Bun.stringWidth(printable(partsOf(cell)[0]));
  const show = (cell: Cell): string => {
    const [text, color] = partsOf(cell);
    return color && text ? paint(color, printable(text)) : printable(text);
  };
  const widths = Array.from(align, (_, column) => {
    return rows.reduce((widest, row) => Math.max(widest, "line" in row ? 0 : widthOf(row[column] ?? "")), 0);
  });
  const pad = (cell: Cell, column: number): string => {
    const gap = " ".repeat((widths[column] ?? 0) - widthOf(cell));
    return align[column] === "r" ? gap + show(cell) : show(cell) + gap;
  };
  return rows
    .map((row) => ("line" in row ? row.line.map(show).join("") : row.map(pad).join("  ")).trimEnd())
    .join("\n");
}
