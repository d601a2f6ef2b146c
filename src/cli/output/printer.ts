import { openSync, writeFileSync } from "node:fs";
import type { ArgsDef } from "citty";
import { defaultOutput, OUTPUTTERS, type OutputSettings, STATE_OUTPUTS } from "../../config/output.ts";
import { messageOf } from "../../observe/message.ts";
import { decodeValue } from "../../python/value.ts";
import { type Flags, UsageError } from "../command.ts";
import { colored, type Paint, plain } from "./colors.ts";
import { renderJson } from "./json.ts";
import { render } from "./outputters.ts";
import { printable } from "./printable.ts";

// biome-ignore format: a table
export const outputFlags = {
  out: { type: "enum", options: [...OUTPUTTERS], alias: "output", description: "The output format" },
  "out-indent": { type: "string", alias: "output-indent", valueHint: "spaces", description: "How far JSON and YAML are indented; -1 for one line" },
  "out-file": { type: "string", alias: "output-file", valueHint: "file", description: "Write the output to this file" },
  "out-file-append": { type: "boolean", alias: "output-file-append", description: "Keep what that file holds" },
  "no-color": { type: "boolean", alias: "no-colour", description: "Never use colour" },
  "force-color": { type: "boolean", alias: "force-colour", description: "Use colour even when not on a terminal" },
  "state-output": { type: "enum", options: [...STATE_OUTPUTS], alias: "state_output", description: "How much is shown of each state" },
  "state-verbose": { type: "string", alias: "state_verbose", valueHint: "True|False", description: "Whether to show states that succeeded without changes" },
  "output-diff": { type: "boolean", description: "Show only the states that changed or failed" },
} as const satisfies ArgsDef;

export type OutputFlags = Flags<typeof outputFlags>;

export interface Printer {
  /** Prints one packed value. `out` is its own outputter, which `--out` overrides; "no_return" is for an absence. */
  (packed: Buffer, options?: { failed?: boolean | undefined; out?: string | undefined }): void;
  /** The outputter that `--out` or the config asks for. */
  readonly chosen: OutputSettings["output"];
  readonly paint: Paint;
  /** Prints finished text where values go. */
  text(text: string): void;
}

export interface PrinterOptions {
  /** The job's packed arguments, in which `--state-output=filter` looks for `exclude` and `terse`. */
  arg?: Buffer;
  /** Stands in for standard output. */
  write?(text: string): void;
}

export function printLine(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printError(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

export function paintFor(flags: Partial<OutputFlags>, { color }: Pick<OutputSettings, "color"> = {}): Paint {
  const wanted = color ?? (process.stdout.isTTY && flags["out-file"] === undefined && !process.env.NO_COLOR);
  return (wanted && !flags["no-color"]) || flags["force-color"] ? colored : plain;
}

/** `settings` are the master's. Call it before doing anything: it checks the flags, and empties `--out-file`. */
export function createPrinter(
  flags: OutputFlags,
  settings: OutputSettings = defaultOutput(),
  { arg, write = printLine }: PrinterOptions = {},
): Printer {
  const style = {
    ...settings,
    output: flags.out ?? settings.output,
    output_indent: indentIn(flags["out-indent"]) ?? settings.output_indent,
    state_output: flags["state-output"] ?? settings.state_output,
    state_verbose: verbosityIn(flags["state-verbose"]) ?? settings.state_verbose,
    state_output_diff: flags["output-diff"] || settings.state_output_diff,
    paint: paintFor(flags, settings),
    arg,
  };
  const file = flags["out-file"];
  const text = file === undefined ? write : fileWriter(file, flags["out-file-append"]);
  const print = (packed: Buffer, { failed = false, out }: Parameters<Printer>[1] = {}): void => {
    const rendered = render(decodeValue(packed), out, { ...style, failed });
    if (rendered) text(rendered);
  };
  return Object.assign(print, { chosen: style.output, paint: style.paint, text });
}

function indentIn(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^-?\d{1,3}$/.test(text)) return Number(text);
  throw new UsageError(`--out-indent takes a number of spaces, not "${text}"`);
}

function verbosityIn(text: string | undefined): boolean | undefined {
  if (text === undefined) return undefined;
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  throw new UsageError(`--state-verbose takes True or False, not "${text}"`);
}

function fileWriter(path: string, append: boolean): (text: string) => void {
  try {
    const file = openSync(path, append ? "a" : "w");
    return (text) => writeFileSync(file, `${text}\n`);
  } catch (error) {
    throw new UsageError(`--out-file cannot be written: ${messageOf(error)}`);
  }
}

/** Without a line end. */
export const toJsonLine = (packed: Buffer): string => renderJson(decodeValue(packed), -1);
