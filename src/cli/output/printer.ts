import type { ArgsDef } from "citty";
import { type Flags, UsageError } from "../command.ts";
import { colored, type Paint, plain } from "./colors.ts";
import { renderJson } from "./json.ts";
import { renderNested } from "./nested.ts";
import { printable } from "./printable.ts";
import { decodeValue } from "./value.ts";

export const outputFlags = {
  out: { type: "enum", options: ["nested", "json"], alias: "output", description: "The output format" },
  "out-indent": {
    type: "string",
    alias: "output-indent",
    valueHint: "spaces",
    default: "4",
    description: "How far JSON is indented; -1 for one line",
  },
  "no-color": { type: "boolean", alias: "no-colour", description: "Never use colour" },
  "force-color": { type: "boolean", alias: "force-colour", description: "Use colour even when not on a terminal" },
} as const satisfies ArgsDef;

export type OutputFlags = Flags<typeof outputFlags>;

/** Prints one packed value. A `failed` one has its keys in red. */
export type Printer = (packed: Buffer, options?: { failed?: boolean }) => void;

export function paintFor(flags: OutputFlags): Paint {
  const wanted = process.stdout.isTTY && !flags["no-color"] && !process.env.NO_COLOR;
  return wanted || flags["force-color"] ? colored : plain;
}

export function printLine(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printError(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function createPrinter(flags: OutputFlags, print = printLine): Printer {
  const indent = flags["out-indent"];
  if (!/^-?\d{1,3}$/.test(indent)) throw new UsageError(`--out-indent takes a number of spaces, not "${indent}"`);
  const paint = paintFor(flags);
  return (packed, { failed = false } = {}) => {
    const value = decodeValue(packed);
    const text = flags.out === "json" ? renderJson(value, Number(indent)) : renderNested(value, paint, failed);
    if (text) print(text);
  };
}

/** Without a line end. */
export const toJsonLine = (packed: Buffer): string => renderJson(decodeValue(packed), -1);
