/**
 * A command is declared once, in citty's shape, for its parser and its help. The parsing is node's: citty lets an
 * unknown flag pass, which would make that flag's value the target of a job.
 */
import { type ParseArgsOptionsConfig, parseArgs } from "node:util";
import type { ArgsDef } from "citty";
import { either } from "../config/either.ts";
import { nearest } from "../config/nearest.ts";
import { aliasesOf, isShort } from "./aliases.ts";

/** A mistake on the command line. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

export const configFlags = {
  "config-dir": {
    type: "string",
    alias: "c",
    valueHint: "dir",
    default: process.env.SALT_CONFIG_DIR || "/etc/salt",
    description: "Salt's config folder",
  },
} as const satisfies ArgsDef;

type Text<Arg> = Arg extends { options: readonly (infer Option)[] } ? Option : string;

type Flag<Arg> = Arg extends { type: "boolean" }
  ? boolean
  : Arg extends { default: string } | { required: true }
    ? Text<Arg>
    : Text<Arg> | undefined;

/** Values by declared name, positionals included. A positional is optional unless it says `required: true`. */
export type Flags<Args extends ArgsDef> = { readonly [Name in keyof Args]: Flag<Args[Name]> };

export interface Invocation<Args extends ArgsDef> {
  flags: Flags<Args>;
  /** Every word that is not a flag. A command that declares a positional may be given any number more. */
  positionals: string[];
}

export interface Declaration<Args extends ArgsDef> {
  meta: { name: string; description: string };
  args: Args;
  /** Resolves to the exit code. */
  run(invocation: Invocation<Args>): Promise<number>;
}

export interface Command {
  readonly meta: { name: string; description: string };
  execute(words: string[]): Promise<number>;
}

export function defineCommand<const Args extends ArgsDef>({ meta, args, run }: Declaration<Args>): Command {
  return {
    meta,
    async execute(words) {
      const { given, positionals } = splitWords({ ...args, help: { type: "boolean", alias: "h" } }, words);
      if (given.has("help")) {
        process.stdout.write((await import("./help.ts")).commandHelp(meta, args));
        return 0;
      }
      return run({ flags: bindFlags(args, given, positionals) as Flags<Args>, positionals });
    },
  };
}

/** A negative number would be read as a flag, so it passes the parser behind a character that no word can hold. */
const mask = (word: string): string => (/^-\.?\d/.test(word) ? `\0${word}` : word);
const unmask = (word: string): string => word.replace(/^\0/, "");

function splitWords(args: ArgsDef, words: string[]): { given: Map<string, string | true>; positionals: string[] } {
  const options: ParseArgsOptionsConfig = {};
  const declaredNames = new Map<string, string>();
  for (const [name, arg] of Object.entries(args)) {
    if (arg.type === "positional") continue;
    const type = arg.type === "boolean" ? "boolean" : "string";
    const short = aliasesOf(arg).find(isShort);
    for (const long of [name, ...aliasesOf(arg).filter((alias) => !isShort(alias))]) {
      options[long] = short ? { type, short } : { type };
      declaredNames.set(long, name);
    }
  }

  const { tokens, positionals } = parseArgs({ args: words.map(mask), options, strict: false, tokens: true });
  const given = new Map<string, string | true>();
  for (const token of tokens) {
    if (token.kind !== "option") continue;
    const { rawName, value, inlineValue } = token;
    const name = declaredNames.get(token.name);
    if (name === undefined) {
      const meant = rawName.startsWith("--") && nearest(token.name, [...declaredNames.keys()]);
      throw new UsageError(`no such option: ${rawName}${meant ? `; did you mean --${meant}?` : ""}`);
    }
    if (args[name]?.type === "boolean") {
      if (value !== undefined) throw new UsageError(`${rawName} takes no value`);
    } else if (value === undefined || (!inlineValue && /^-./.test(value))) {
      throw new UsageError(`${rawName} needs a value`);
    }
    given.set(name, value === undefined ? true : unmask(value));
  }
  return { given, positionals: positionals.map(unmask) };
}

function bindFlags(args: ArgsDef, given: Map<string, string | true>, positionals: string[]): Record<string, unknown> {
  const flags: Record<string, unknown> = {};
  let position = 0;
  for (const [name, arg] of Object.entries(args)) {
    const positional = arg.type === "positional";
    const value = (positional ? positionals[position++] : given.get(name)) ?? arg.default;
    const label = positional ? name.toUpperCase() : `--${name}`;
    if (value === undefined && arg.required) throw new UsageError(`${label} is missing`);
    if (typeof value === "string" && arg.type === "enum" && !arg.options?.includes(value)) {
      throw new UsageError(`${label} takes ${either(arg.options ?? [])}, not "${value}"`);
    }
    flags[name] = arg.type === "boolean" ? (value ?? false) : value;
  }
  if (position === 0 && positionals.length > 0) throw new UsageError(`unexpected argument "${positionals[0]}"`);
  return flags;
}
