/** Holds a job's functions and arguments against rules, reading them as a minion will. */
import { entriesOf, type Fields, itemsOf, kindOf, textOf } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { countValues } from "../../wire/scan.ts";
import type { Condition, Permit } from "./grammar.ts";
import type { Pattern } from "./patterns.ts";
import { Refused } from "./refused.ts";

const FUNCTIONS_MAX = 100;
const NAME_LENGTH_MAX = 255;
const VALUES_MAX = 20_000;
const KEYWORDS_MARK = "__kwarg__";
const TRUE = pack(true);
/** Wider than what a minion takes for `name=value`, since Python's idea of a letter varies with its release. */
const MAY_BE_KEYWORD = /^[A-Za-z_\P{ASCII}][\w.\P{ASCII}-]*=(?!=)/u;

interface Arguments {
  positional: Buffer[];
  /** With every value that was given for a name. */
  keywords: Map<string | undefined, Buffer[]>;
}

export interface FunctionCall {
  fun: string;
  /** Undefined if there is no telling how a minion would bind them. */
  args(): Arguments | undefined;
}

export function functionsOf(job: Fields): string[] {
  const packed = job.needRaw("fun");
  const items = kindOf(packed) === "array" ? itemsOf(packed, "fun").take(FUNCTIONS_MAX + 1) : [packed];
  const names = Array.from(items, textOf);
  const valid = names.filter((name): name is string => name !== undefined && name.length <= NAME_LENGTH_MAX);
  if (valid.length === names.length && valid.length > 0 && valid.length <= FUNCTIONS_MAX) return valid;
  throw new Refused(`a job must name 1 to ${FUNCTIONS_MAX} functions, of at most ${NAME_LENGTH_MAX} characters each`);
}

export function callsOf(job: Fields): FunctionCall[] {
  const names = functionsOf(job);
  const packed = job.needRaw("arg");
  const few = countValues(packed) <= VALUES_MAX;
  const lists = job.kind("fun") === "array" ? itemsOf(packed, "arg").take(names.length).toArray() : [packed];
  return names.map((fun, index) => {
    let read: [Arguments | undefined] | undefined;
    return {
      fun,
      args() {
        read ??= [few ? separate(lists[index]) : undefined];
        return read[0];
      },
    };
  });
}

/** Salt's own check looks for keywords in the last argument only, but a minion takes them from anywhere. */
function separate(list: Buffer | undefined): Arguments | undefined {
  if (!list || kindOf(list) !== "array") return undefined;
  const args: Arguments = { positional: [], keywords: new Map() };
  for (const arg of itemsOf(list, "arg")) {
    if (MAY_BE_KEYWORD.test(textOf(arg) ?? "")) return undefined;
    const entries = kindOf(arg) === "map" ? [...entriesOf(arg, "an argument")] : [];
    // Not every minion takes a key of bytes for its text.
    if (entries.some(([key]) => kindOf(key) === "bin")) return undefined;
    if (entries.findLast(([key]) => textOf(key) === KEYWORDS_MARK)?.[1].equals(TRUE)) {
      for (const [key, value] of entries) args.keywords.getOrInsert(textOf(key), []).push(value);
    } else {
      args.positional.push(arg);
    }
  }
  return args;
}

const fits = (pattern: Pattern | null, value: Buffer | undefined): boolean =>
  value !== undefined && (pattern === null || pattern(value));

function holds({ args, kwargs }: Condition, call: FunctionCall): boolean {
  if (args.length + kwargs.length === 0) return true;
  const given = call.args();
  return (
    given !== undefined &&
    args.every((pattern, index) => fits(pattern, given.positional[index])) &&
    kwargs.every(([name, pattern]) => given.keywords.get(name)?.every((value) => fits(pattern, value)))
  );
}

export const allows = (permits: Permit[], call: FunctionCall): boolean =>
  permits.some(({ fun, conditions }) => fun(call.fun) && (conditions?.some((each) => holds(each, call)) ?? true));
