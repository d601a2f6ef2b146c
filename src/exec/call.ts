/** What a built-in function is, and how a job's arguments are matched to it. */
import type { Processes } from "../io/io.ts";
import { unpack } from "../wire/msgpack.ts";
import { KEYWORDS_MARK, packArgument, splitKeyword } from "./argument-text.ts";

export interface CallContext {
  processes: Processes;
  id: string;
  grains: Record<string, unknown>;
  outputBytesMax: number;
  /** Aborts when the job is to end early. */
  signal: AbortSignal;
  /** How long the function had run before a restart in place. */
  ranMs?: number;
  runningJob(jid: string): Record<string, unknown> | undefined;
  /** The other jobs that are running. */
  runningJobs(): Record<string, unknown>[];
  /** The return of a job that has ended, or why there is none. */
  cachedReturn(jid: string): Promise<Record<string, unknown> | string>;
}

/** The fields of a return that the function decides. */
export interface Outcome {
  return: unknown;
  retcode: number;
  success: boolean;
  out?: string;
}

export type Arguments = Record<string, unknown>;

/** Any parameter can be given by name. The required ones, and then the optional ones, can be given by position. */
export interface MinionFunction {
  required?: readonly string[];
  optional?: readonly string[];
  keywordOnly?: readonly string[];
  run(args: Arguments, context: CallContext): Outcome | Promise<Outcome>;
}

/** The caller's mistake, as opposed to a failure of the function. */
export class ArgumentError extends Error {
  override readonly name = "ArgumentError";
}

export const outcome = (value: unknown, retcode = 0): Outcome => ({ return: value, retcode, success: retcode === 0 });

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

/** A scalar as Python would write it. The command line makes a boolean of `true`, and a number of `5`. */
export function asText(value: unknown, name: string): string {
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "object" || value === undefined) throw new ArgumentError(`${name} must be text`);
  return String(value);
}

function separate(args: unknown[]): { positional: unknown[]; keywords: Map<string, unknown> } {
  const positional: unknown[] = [];
  const keywords = new Map<string, unknown>();
  for (const arg of args) {
    const keyword = typeof arg === "string" ? splitKeyword(arg) : undefined;
    if (keyword) {
      keywords.set(keyword.name, unpack(packArgument(keyword.text)));
    } else if (isRecord(arg) && arg[KEYWORDS_MARK] === true) {
      for (const [name, value] of Object.entries(arg)) if (name !== KEYWORDS_MARK) keywords.set(name, value);
    } else {
      positional.push(arg);
    }
  }
  return { positional, keywords };
}

/** An unknown keyword is refused: a command that ignored `runas` would run as root. */
export function bindArguments(signature: MinionFunction, args: unknown[]): Arguments {
  const { required = [], optional = [], keywordOnly = [] } = signature;
  const { positional, keywords } = separate(args);
  const ordered = [...required, ...optional];

  const unknown = [...keywords.keys()].filter((name) => !ordered.includes(name) && !keywordOnly.includes(name));
  if (unknown.length > 0) throw new ArgumentError(`unknown keyword arguments: ${unknown.join(", ")}`);
  if (positional.length > ordered.length) {
    throw new ArgumentError(`too many arguments: it takes at most ${ordered.length} without a keyword`);
  }
  for (const [index, name] of ordered.slice(0, positional.length).entries()) {
    if (keywords.has(name)) throw new ArgumentError(`${name} is given twice`);
    keywords.set(name, positional[index]);
  }
  const missing = required.find((name) => !keywords.has(name));
  if (missing) throw new ArgumentError(`${missing} is missing`);
  return Object.fromEntries(keywords);
}
