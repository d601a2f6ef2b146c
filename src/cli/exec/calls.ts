/** A job's `fun` and `arg`. What a minion is sure to refuse is an error; what Salt lets pass is at most remarked on. */
import { packArgument, splitKeyword, yamlMistakeIn } from "../../exec/argument-text.ts";
import { kindOf } from "../../wire/fields.ts";
import { pack, spliceArray } from "../../wire/msgpack.ts";
import { UsageError } from "../command.ts";
import { parseJobArguments } from "../job-arguments.ts";

const FUNCTION_NAME = /^[\p{L}\p{N}_-]+(\.[\p{L}\p{N}_-]+)+$/u;
/** The start of a map or a list, as no shell command or template begins, or one that is never closed. */
const MEANT_AS_YAML = /^(\{\s*(["']|[\w.-]+:)|\[\s*["'{[]|\[[\w.-]+,|[{[][\w.-][^\]}]*$)/;
/** These fail for a `pillar` that is no map. */
const TAKES_PILLAR = /^state\.(apply|highstate|sls|sls_id|top|single|test|show_\w*(sls|highstate|states))$/;

export interface CallSyntax {
  /** What stands between the arguments of several functions. */
  separator: string;
  /** Keywords whose values stay text. */
  unparsed: readonly string[];
  warn(text: string): void;
}

export function packCalls(functions: string, words: string[], syntax: CallSyntax): { fun: Buffer; arg: Buffer } {
  const names = functions.split(",");
  const wrong = names.find((name) => !FUNCTION_NAME.test(name));
  if (wrong !== undefined) {
    const hint = names.length > 1 ? `, in "${functions}"` : "; is the target in quotes?";
    throw new UsageError(`"${wrong}" is not a function such as test.ping${hint}`);
  }
  if (names.length === 1) return { fun: pack(functions), arg: packArguments(functions, words, syntax) };

  const groups = groupWords(words, names.length, syntax.separator);
  return {
    fun: pack(names),
    arg: spliceArray(names.map((name, index) => packArguments(name, groups[index] ?? [], syntax))),
  };
}

/** Separators that stand alone count if there are just enough. Otherwise those inside words do too. */
function groupWords(words: string[], count: number, separator: string): string[][] {
  if (separator === "") throw new UsageError("--args-separator cannot be empty");
  const alone = words.filter((word) => word === separator).length === count - 1;
  const groups: string[][] = [[]];
  for (const word of words) {
    const parts = (alone ? word === separator : word.includes(separator)) ? word.split(separator) : [word];
    for (const [index, part] of parts.entries()) {
      if (index > 0) groups.push([]);
      if (part !== "" || parts.length === 1) groups.at(-1)?.push(part);
    }
  }
  if (groups.length === count) return groups;
  const found = `${groups.length - 1} "${separator}"`;
  throw new UsageError(
    `${count} functions need ${count - 1} "${separator}" between their arguments, and there are ${found}`,
  );
}

function packArguments(fun: string, words: string[], { unparsed, warn }: CallSyntax): Buffer {
  const keywords = new Map<string, string>();
  for (const word of words) {
    const keyword = splitKeyword(word);
    if (keyword && keywords.has(keyword.name)) warn(`${keyword.name}= is given more than once, and the last counts`);
    if (keyword) keywords.set(keyword.name, keyword.text);
  }
  const pillar = keywords.get("pillar");
  if (pillar !== undefined && TAKES_PILLAR.test(fun) && !keywords.has("pillar_enc")) checkPillar(pillar);

  for (const word of words) {
    const { name, text = word } = splitKeyword(word) ?? {};
    const mistake = MEANT_AS_YAML.test(text) && !(name && unparsed.includes(name)) && yamlMistakeIn(text);
    if (mistake) warn(`${name ? `${name}=` : "an argument"} is not valid YAML, and is sent as text: ${mistake}`);
  }
  return parseJobArguments(words, unparsed);
}

function checkPillar(text: string): void {
  const packed = packArgument(text);
  // Salt passes over a value that Python takes for false.
  if (kindOf(packed) !== "str" || text === "") return;
  throw new UsageError(`pillar= takes a map such as "{name: value}": ${yamlMistakeIn(text) ?? `"${text}" is not one`}`);
}
