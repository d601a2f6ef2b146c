/** The jobs of a `schedule` setting. What runs their functions is up to the role. */
import { ConfigError, type Mistake } from "../../config/config-error.ts";
import { type Mapping, plain, type Tree } from "../../config/tree.ts";
import { digestOf } from "../../jobs/job.ts";
import { messageOf } from "../../observe/message.ts";
import { Binary, type Value } from "../../python/value.ts";
import { TimeReader } from "./time-reader.ts";
import { type Timing, timingOf } from "./timing.ts";

/** These stand beside the jobs. The last two are what a job has unless it says otherwise. */
const FOR_ALL = ["enabled", "skip_function", "splay", "skip_during_range"];

export interface ScheduledJob {
  name: string;
  fun: string;
  /** What runs in its place when it is skipped. */
  standIn: string | undefined;
  timing: Timing;
  runningMax: number;
  /** As it was written, with `args`, `kwargs` and the rest. */
  options: Map<Value, Value>;
  /** Changes when anything about it does. */
  digest: string;
}

function pythonValue({ value, spelling }: Tree): Value {
  if (value instanceof Map) return new Map([...value].map(([key, tree]) => [key, pythonValue(tree)]));
  if (Array.isArray(value)) return value.map(pythonValue);
  if (value instanceof Uint8Array) return new Binary(Buffer.from(value));
  return typeof value === "number" && Number.isInteger(value) && spelling === undefined ? BigInt(value) : value;
}

/** Leaves out those that would never run. Throws a `ConfigError` that names each job which cannot be run as Salt would. */
export function scheduledJobs(schedule: Mapping, hasSalt: boolean): ScheduledJob[] {
  const {
    enabled = true,
    skip_function,
    ...defaults
  } = Object.fromEntries(
    [...schedule].filter(([name]) => FOR_ALL.includes(name)).map(([name, tree]) => [name, plain(tree)]),
  );
  const mistakes: Mistake[] = [];
  const jobs = [...(enabled ? schedule : [])].flatMap(([name, tree]) => {
    try {
      return FOR_ALL.includes(name)
        ? []
        : jobOf(name, tree, defaults, skip_function ? String(skip_function) : undefined, hasSalt);
    } catch (error) {
      mistakes.push({ file: tree.file, line: tree.line, setting: `schedule.${name}`, problem: messageOf(error) });
      return [];
    }
  });
  if (mistakes.length > 0) throw new ConfigError(mistakes);
  return jobs;
}

function jobOf(
  name: string,
  tree: Tree,
  defaults: object,
  standIn: string | undefined,
  hasSalt: boolean,
): ScheduledJob[] {
  const options = pythonValue(tree);
  if (!(options instanceof Map)) throw new Error("expected a mapping with a function and its times");
  const written: Record<string, unknown> = { ...defaults, ...(plain(tree) as object) };
  const { enabled = true, dry_run, jid_include = true, maxrunning = 1, args = [], kwargs = {} } = written;
  const timing = enabled && !dry_run ? timingOf(written, new TimeReader(name, hasSalt)) : undefined;
  if (!timing) return [];
  const fun = written.function ?? written.func ?? written.fun;
  if (typeof fun !== "string") throw new Error("function: expected the name of one function");
  if (!Array.isArray(args)) throw new Error("args: expected a list");
  if (!(kwargs instanceof Object) || Array.isArray(kwargs)) throw new Error("kwargs: expected a mapping");
  if (!Number.isInteger(maxrunning)) throw new Error("maxrunning: expected a whole number");
  if (!options.has("name")) options.set("name", name);
  const runningMax = jid_include ? Math.max(1, Number(maxrunning)) : Number.POSITIVE_INFINITY;
  return [
    {
      name,
      fun,
      standIn,
      timing,
      runningMax,
      options,
      digest: digestOf(Bun.inspect([written, standIn], { depth: 20 })),
    },
  ];
}
