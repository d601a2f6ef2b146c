/** The job that a command line asks for, as `salt` would publish it. */
import { packArgument, yamlMistakeIn } from "../../exec/argument-text.ts";
import { kindOf } from "../../wire/fields.ts";
import { pack, spliceMap } from "../../wire/msgpack.ts";
import { UsageError } from "../command.ts";
import { packCalls } from "./calls.ts";
import { type ExecFlags, targetFlags } from "./flags.ts";

const DOC_FUNCTION = "sys.doc";

type Entry = [key: string, value: Buffer];

/** `words` are the target, the function and its arguments. */
export function packLoad(flags: ExecFlags, words: string[], warn: (text: string) => void): Buffer {
  const [target, fun, ...args] = flags.doc ? docWords(words) : words;
  if (target === undefined) throw new UsageError("TARGET is missing");
  // A restricted caller is shown the minions on which it could run some function.
  const called = fun ?? (flags["preview-target"] ? "test.ping" : undefined);
  if (called === undefined) throw new UsageError("FUNCTION is missing");

  const unparsed = (flags["no-parse"] ?? process.env.SALT_NO_PARSE ?? "").split(",").map((name) => name.trim());
  const calls = packCalls(called, args, { separator: flags["args-separator"], unparsed, warn });
  return spliceMap([...Object.entries(calls), ...addressOf(flags, target), ...extrasOf(flags)]);
}

function docWords([target = "*", ...rest]: string[]): string[] {
  const names = rest[0] === DOC_FUNCTION ? rest.slice(1) : rest;
  if (names.length > 1) throw new UsageError("--doc takes one module or function at a time");
  return [target, DOC_FUNCTION, ...names];
}

function addressOf(flags: ExecFlags, target: string): Entry[] {
  const [kind = "glob", other] = Object.keys(targetFlags).filter((name) => flags[name as keyof typeof targetFlags]);
  if (other) throw new UsageError(`--${kind} and --${other} cannot be used together`);
  const { delimiter = ":" } = flags;
  if (delimiter === "") throw new UsageError("--delimiter cannot be empty");

  const tgt = kind === "behind" ? [`B@${target}`] : kind === "list" ? target.split(/[,\s]+/).filter(Boolean) : target;
  const tgt_type = kind === "behind" ? "compound" : kind.replace("-", "_");
  const address = { tgt, tgt_type, ...(delimiter !== ":" && { delimiter }) };
  return Object.entries(address).map(([key, value]) => [key, pack(value)]);
}

function extrasOf(flags: ExecFlags): Entry[] {
  const text = (value: string | true | undefined) => (value ? pack(value) : undefined);
  const yaml = (name: keyof ExecFlags, shape: keyof typeof SHAPES) => yamlIn(name, flags[name], shape);
  const extras = {
    ret: text(flags.return),
    ret_config: text(flags["return-config"]),
    ret_kwargs: yaml("return-kwargs", "map"),
    metadata: yaml("metadata", "map"),
    module_executors: yaml("module-executors", "names"),
    executor_opts: yaml("executor-opts", "map"),
    start_event: text(flags["start-event"] || undefined),
  };
  return Object.entries(extras).filter((entry): entry is Entry => entry[1] !== undefined);
}

const SHAPES = {
  map: { example: 'a map such as "{name: value}"', fits: (packed: Buffer) => kindOf(packed) === "map" },
  names: {
    example: 'a name, or a list such as "[splay, direct_call]"',
    fits: (packed: Buffer, text: string) => kindOf(packed) === "array" || /^[\w.-]+$/.test(text),
  },
};

/** With anything else, a minion would drop the value or fail the job. */
function yamlIn(flag: string, text: unknown, shape: keyof typeof SHAPES): Buffer | undefined {
  if (typeof text !== "string" || text === "") return undefined;
  const packed = packArgument(text);
  const { example, fits } = SHAPES[shape];
  if (fits(packed, text)) return packed;
  throw new UsageError(`--${flag} takes ${example}: ${yamlMistakeIn(text) ?? `"${text}" is not one`}`);
}
