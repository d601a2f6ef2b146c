/** A scenario's flags, each with its default and its check. */
import { parseArgs } from "node:util";
import { isMap, parseDocument } from "yaml";
import { TRANSPORTS } from "../test/support/releases.ts";

export interface Flag<Value> {
  help: string;
  /** As it would be typed. */
  fallback: string;
  expects: string;
  /** Undefined for a mistake. */
  parse(text: string): Value | undefined;
}

export type Flags<Options> = { [Name in keyof Options]: Flag<Options[Name]> };

export function wholeNumber(fallback: number, help: string): Flag<number> {
  const parse = (text: string) => (/^[1-9]\d*$/.test(text) ? Number(text) : undefined);
  return { help, fallback: String(fallback), expects: "a whole number above 0", parse };
}

/** The first choice is the default. */
export function oneOf<const Choice extends string>(choices: readonly Choice[], help: string): Flag<Choice> {
  const expects = choices.join(" or ");
  const parse = (text: string) => choices.find((choice) => choice === text);
  return { help: `${help}: ${expects}`, fallback: choices[0] ?? "", expects, parse };
}

export function listOf<Value>(item: Flag<Value>, fallback: readonly Value[]): Flag<Value[]> {
  const parse = (text: string) => {
    const values = text.split(",").map(item.parse);
    return values.every((value) => value !== undefined) ? values : undefined;
  };
  return { help: item.help, fallback: fallback.join(), expects: `${item.expects}, or several with commas`, parse };
}

export function text(fallback: string, help: string, pattern = /./, expects = "a value"): Flag<string> {
  return { help, fallback, expects, parse: (given) => (given === fallback || pattern.test(given) ? given : undefined) };
}

export function settingsFlag(help: string): Flag<Record<string, unknown>> {
  const parse = (given: string) => {
    const document = parseDocument(given, { version: "1.1" });
    return document.errors.length === 0 && isMap(document.contents) ? document.toJS() : undefined;
  };
  return { help: `${help}, in YAML`, fallback: "{}", expects: "a YAML map, such as '{worker_threads: 4}'", parse };
}

export const transportFlag = oneOf(TRANSPORTS, "Salt's transport");

/** `stallSeconds` is typed as `stall-seconds`. */
const spelling = (name: string): string => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

export function describeFlags(flags: Record<string, Flag<unknown>>): string[] {
  return Object.entries(flags).map(([name, flag]) => `--${spelling(name)} ${flag.fallback} `.padEnd(28) + flag.help);
}

export function parseFlags(flags: Record<string, Flag<unknown>>, args: string[]): Record<string, unknown> {
  const options = Object.fromEntries(Object.keys(flags).map((name) => [spelling(name), { type: "string" } as const]));
  const { values } = parseArgs({ args, options });
  const parsed = Object.entries(flags).map(([name, flag]) => {
    const value = flag.parse(values[spelling(name)] ?? flag.fallback);
    if (value === undefined) throw new Error(`--${spelling(name)} needs ${flag.expects}`);
    return [name, value];
  });
  return Object.fromEntries(parsed);
}
