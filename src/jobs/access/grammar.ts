/** Salt's `auth_list`, as it is written in a config and as it travels with a job. What cannot be read grants nothing. */
import { messageOf } from "../../observe/message.ts";
import { type Pattern, Patterns } from "./patterns.ts";

/** A null pattern takes any value, but there must be one. */
export interface Condition {
  args: (Pattern | null)[];
  kwargs: [name: string, Pattern | null][];
}

export interface Permit {
  fun: Pattern;
  /** One of them must hold. Undefined for any arguments. */
  conditions: Condition[] | undefined;
}

type Path = PropertyKey[];

export interface Rule {
  path: Path;
  /** A compound target. A rule with neither this nor `onMaster` is for every minion. */
  target?: string;
  /** What follows the `@`: runner, wheel, or one of their modules. */
  onMaster?: string;
  permits: Permit[];
}

const ANY_FUNCTION: Permit = { fun: () => true, conditions: undefined };

export const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;

export function parseRules(rules: unknown, complain: (path: Path, problem: string) => void = () => {}): Rule[] {
  const patterns = new Patterns();

  function unreadable(path: Path, problem: string): [] {
    complain(path, problem);
    return [];
  }

  /** One value stands for a list of one. */
  function each<Item>(value: unknown, path: Path, parse: (item: unknown, path: Path) => Item[]): Item[] {
    return Array.isArray(value) ? value.flatMap((item, index) => parse(item, [...path, index])) : parse(value, path);
  }

  function pattern(source: unknown, path: Path): Pattern[] {
    if (typeof source !== "string") return unreadable(path, "expected a regular expression; put it in quotes");
    try {
      return [patterns.regex(source)];
    } catch (error) {
      return unreadable(path, messageOf(error));
    }
  }

  function condition(written: unknown, path: Path): Condition[] {
    if (!isMapping(written)) return unreadable(path, "expected a mapping with args or kwargs");
    const { args = [], kwargs = {}, ...rest } = written;
    const [stray] = Object.keys(rest);
    if (stray !== undefined) return unreadable([...path, stray], `expected args or kwargs, but found ${stray}`);
    if (!Array.isArray(args)) return unreadable([...path, "args"], "expected a list of regular expressions");
    if (!isMapping(kwargs)) return unreadable([...path, "kwargs"], "expected a mapping from keywords to expressions");

    const value = (source: unknown, ...steps: Path): Pattern | null =>
      source === null ? null : (pattern(source, [...path, ...steps])[0] ?? (() => false));
    return [
      {
        args: args.map((source, index) => value(source, "args", index)),
        kwargs: Object.entries(kwargs).map(([name, source]) => [name, value(source, "kwargs", name)]),
      },
    ];
  }

  function permit(written: unknown, path: Path): Permit[] {
    if (typeof written === "string") return pattern(written, path).map((fun) => ({ fun, conditions: undefined }));
    const [source, given] = soleEntry(written) ?? [];
    if (source === undefined) return unreadable(path, "expected a function, or one function with its args and kwargs");
    return pattern(source, path).map((fun) => ({ fun, conditions: each(given, [...path, source], condition) }));
  }

  function masterPermit(written: unknown, path: Path): Permit[] {
    if (!isMapping(written)) return permit(written, path);
    return unreadable(path, "not supported: the arguments of runners and wheel functions would not be checked");
  }

  function rule(written: unknown, path: Path): Rule[] {
    if (typeof written === "string") {
      if (written.startsWith("@")) return [{ path, onMaster: written.slice(1), permits: [ANY_FUNCTION] }];
      return [{ path, permits: permit(written, path) }];
    }
    const [key, given] = soleEntry(written) ?? [];
    if (key === undefined) return unreadable(path, "expected a function, or one target with its functions");
    if (!key.startsWith("@")) return [{ path, target: key, permits: each(given, [...path, key], permit) }];
    return [{ path, onMaster: key.slice(1), permits: each(given, [...path, key], masterPermit) }];
  }

  return Array.isArray(rules) ? each(rules, [], rule) : unreadable([], "expected a list of rules");
}

function soleEntry(value: unknown): [string, unknown] | undefined {
  const entries = isMapping(value) ? Object.entries(value) : [];
  return entries.length === 1 ? entries[0] : undefined;
}
