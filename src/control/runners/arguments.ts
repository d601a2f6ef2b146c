/** Fits Salt's positional and keyword arguments to a runner's parameters. */
import { z } from "zod";
import { nearest } from "../../config/nearest.ts";
import * as is from "../../config/values.ts";
import { KEYWORDS_MARK } from "../../exec/argument-text.ts";
import type { Runner } from "./runner.ts";

export class ArgumentError extends Error {}

const UNSUPPORTED = "is not supported";

/** For a parameter of Salt's that Brine has no use for. It keeps its place, and may be given as None or False. */
export const unsupported = (why: string) =>
  z
    .unknown()
    .refine((value) => !value, `${UNSUPPORTED}: ${why}`)
    .optional();

/** A list, or text with commas. */
export const names = z
  .preprocess((value) => (typeof value === "string" ? value.split(/\s*,\s*/) : value), is.listOf(is.text))
  .optional();

export const TARGET = {
  tgt: z.union([is.text, z.array(is.text)], "a target").default("*"),
  tgt_type: is.name.default("glob"),
};

const isRequired = (kind: z.ZodType): boolean => !kind.safeParse(undefined).success;

export function signatureOf({ parameters }: Runner): string {
  const words = Object.entries(parameters).map(([name, kind]) => (isRequired(kind) ? name.toUpperCase() : `[${name}]`));
  return words.join(" ");
}

const isKeywords = (value: unknown): value is object => value instanceof Object && KEYWORDS_MARK in value;

/** `arg` is as in a job: keywords are in a marked map. None stands for a parameter's default. */
export function bindArguments(runner: Runner, arg: unknown[]): Record<string, unknown> {
  const known = Object.keys(runner.parameters);
  const takes = `${runner.name} takes ${signatureOf(runner) || "no arguments"}`;
  const positional = arg.filter((value) => !isKeywords(value));
  if (positional.length > known.length) throw new ArgumentError(`too many arguments: ${takes}`);
  const given = new Map(positional.map((value, index) => [known[index], value]));

  for (const [name, value] of arg.filter(isKeywords).flatMap(Object.entries)) {
    if (name === KEYWORDS_MARK) continue;
    if (given.has(name)) throw new ArgumentError(`${name} is given twice`);
    if (!known.includes(name)) {
      const meant = nearest(name, known);
      throw new ArgumentError(`no such argument: ${name}; ${meant ? `did you mean ${meant}?` : takes}`);
    }
    given.set(name, value);
  }

  const bound = Object.entries(runner.parameters).map(([name, kind]) => {
    const value = given.get(name) ?? undefined;
    const { data, error } = kind.safeParse(value);
    if (!error) return [name, data];
    if (value === undefined) throw new ArgumentError(`${name.toUpperCase()} is missing: ${takes}`);
    const expected = error.issues[0]?.message ?? "";
    if (expected.startsWith(UNSUPPORTED)) throw new ArgumentError(`${name} ${expected}`);
    throw new ArgumentError(`${name} takes ${expected}, not ${Bun.inspect(value, { compact: true })}`);
  });
  return Object.fromEntries(bound);
}
