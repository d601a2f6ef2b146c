/** Lays out `--help` in two columns that fit a terminal. */
import type { ArgDef, ArgsDef } from "citty";
import { either } from "../config/either.ts";
import { aliasesOf, isShort } from "./aliases.ts";

const COLUMNS = { min: 60, max: 100 };
/** A longer label gets a line of its own. */
const LABEL_CHARS_MAX = 30;

type Meta = { name: string; description: string };
type Row = [label: string, text: string];

export function commandHelp({ name, description }: Meta, args: ArgsDef): string {
  const { positionals = [], options = [] } = Object.groupBy(Object.entries(args), ([, { type }]) =>
    type === "positional" ? "positionals" : "options",
  );
  const words = positionals.map(([word, { required }]) => (required ? `<${word}>` : `[${word}]`).toUpperCase());
  return page(description, ["brine", name, ...(options.length > 0 ? ["[OPTIONS]"] : []), ...words].join(" "), {
    Arguments: positionals.map(([word, arg]) => [word.toUpperCase(), textOf(arg)]),
    Options: options.map(([flag, arg]) => [labelOf(flag, arg), textOf(arg)]),
  });
}

export function overview(description: string, commands: Meta[]): string {
  const Commands = commands.map((command): Row => [command.name, command.description]);
  return `${page(description, "brine COMMAND [OPTIONS]", { Commands })}\nFor its options: brine COMMAND --help\n`;
}

function labelOf(name: string, arg: ArgDef): string {
  const short = aliasesOf(arg).find(isShort);
  const value = arg.type === "boolean" ? "" : `=<${arg.valueHint ?? (arg.type === "enum" ? "choice" : name)}>`;
  return `${short ? `-${short}, ` : "    "}--${name}${value}`;
}

function textOf(arg: ArgDef): string {
  const choices = arg.type === "enum" ? `: ${either(arg.options ?? [])}` : "";
  return `${arg.description ?? ""}${choices}${arg.default === undefined ? "" : ` (default: "${arg.default}")`}`;
}

function page(description: string, usage: string, sections: Record<string, Row[]>): string {
  const columns = Math.min(Math.max(process.stdout.columns || COLUMNS.max, COLUMNS.min), COLUMNS.max);
  const tables = Object.entries(sections)
    .filter(([, rows]) => rows.length > 0)
    .map(([heading, rows]) => `${heading}:\n${table(rows, columns)}`);
  return `${[Bun.wrapAnsi(description, columns), `Usage: ${usage}`, ...tables].join("\n\n")}\n`;
}

function table(rows: Row[], columns: number): string {
  const width = Math.max(0, ...rows.map(([label]) => label.length).filter((length) => length <= LABEL_CHARS_MAX));
  const indent = " ".repeat(width + 4);
  const lines = rows.map(([label, text]) => {
    const start = label.length > width ? `  ${label}\n${indent}` : `  ${label}`.padEnd(indent.length);
    return start + Bun.wrapAnsi(text, columns - indent.length).replaceAll("\n", `\n${indent}`);
  });
  return lines.join("\n");
}
