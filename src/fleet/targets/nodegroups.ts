/** Puts the definitions from the master's `nodegroups` in place of their names, since minions do not have them. */
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { quoted, TargetError } from "./errors.ts";
import { joinWords, OPERATORS, splitWords, WORDS_MAX, wordsOf } from "./words.ts";

type Nodegroups = Record<string, unknown>;

/** A few words must not be able to call up gigabytes. */
const CHARACTERS_MAX = 4 * 1024 * 1024;

const namesGroup = (word: string): boolean => word.length > 2 && word.startsWith("N@");

/** Gives the same job if its target names no nodegroup. Throws a `TargetError`. */
export function expandNodegroups(job: Fields, nodegroups: Nodegroups): Fields {
  const type = job.text("tgt_type");
  if (type !== "nodegroup" && type !== "compound") return job;
  const name = job.text("tgt");
  if (type === "nodegroup" && !name) throw new TargetError("a nodegroup target must be the name of one");
  const words = type === "nodegroup" ? [`N@${name}`] : wordsOf(job.value("tgt"));
  if (!words.some(namesGroup)) return job;

  const expanded = expand(words, nodegroups);
  // A group that is the whole target needs no parentheses.
  const tgt = joinWords(words.length === 1 && expanded.length > 1 ? expanded.slice(1, -1) : expanded);
  return new Fields(job.rewrite([], { tgt: pack(tgt), tgt_type: pack("compound") }), "a job");
}

function expand(target: string[], nodegroups: Nodegroups): string[] {
  const expanded: string[] = [];
  let characters = 0;
  const add = (words: string[], within: string[]): void => {
    for (const word of words) {
      characters += word.length;
      if (expanded.length >= WORDS_MAX || characters > CHARACTERS_MAX) {
        throw new TargetError("the target is too large once its nodegroups are filled in");
      }
      if (!namesGroup(word)) {
        expanded.push(word);
        continue;
      }
      const chain = [...within, word.slice(2)];
      const definition = definitionOf(chain, nodegroups);
      const alone = definition.length === 1 && !definition.some(namesGroup);
      add(alone ? definition : ["(", ...definition, ")"], chain);
    }
  };
  add(target, []);
  return expanded;
}

/** Of the last in a `chain` of groups that name one another. */
function definitionOf(chain: string[], nodegroups: Nodegroups): string[] {
  const name = chain.at(-1) as string;
  const refuse = (problem: string): never => {
    const way = chain.length > 1 ? ` (${chain.map(quoted).join(" names ")})` : "";
    throw new TargetError(`the nodegroup ${quoted(name)} ${problem}${way}`);
  };
  if (!Object.hasOwn(nodegroups, name)) refuse("is not in the master's nodegroups");
  if (chain.indexOf(name) < chain.length - 1) refuse("contains itself");
  const value = nodegroups[name];
  const items: unknown = typeof value === "string" ? splitWords(value) : value;
  if (!Array.isArray(items) || items.some((item) => typeof item === "object")) {
    return refuse("must be text or a list of words");
  }
  if (items.length === 0) refuse("is empty");

  const words = items.flatMap((item) => {
    const parts = typeof item === "boolean" ? [item ? "True" : "False"] : splitWords(String(item));
    return parts.length === 1 || parts.some((part) => OPERATORS.has(part)) ? parts : [String(item)];
  });
  if (words.some((word) => OPERATORS.has(word) || word.includes("*") || /^[A-Z].?@/.test(word))) return words;
  // Salt takes bare names for a list of ids, and for a regular expression if they look like one.
  return [`${words.some((word) => /[([{\\?}\])]/.test(word)) ? "E" : "L"}@${words.join(",")}`];
}
