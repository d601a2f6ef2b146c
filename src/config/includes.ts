/** Reads a config file with everything that it includes, merged by Salt's rules. */
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, resolve } from "node:path";
import type { Mistake } from "./config-error.ts";
import { expandGlob, mayExist, readText } from "./disk.ts";
import { type Mapping, mergeDeep, type Tree } from "./tree.ts";
import { parseTree } from "./yaml.ts";
import { slipOn } from "./yaml-slips.ts";

/** The text of each file that has been read, by its path. */
type Texts = Map<string, string>;

export function readMapping(file: string, mistakes: Mistake[], texts?: Texts): Mapping | undefined {
  const text = readText(file, mistakes);
  if (text === undefined) return undefined;
  texts?.set(file, text);
  const tree = parseTree(text, file, mistakes);
  if (!tree || tree.value === null) return undefined;
  if (tree.value instanceof Map) return tree.value;
  const slip = typeof tree.value === "string" ? slipOn(tree.value) : undefined;
  mistakes.push({ file, line: tree.line, problem: slip ?? 'expected lines of "setting: value"' });
  return undefined;
}

function filesNamedBy(setting: string, entry: Tree, mistakes: Mistake[]): string[] {
  const { file, line, value } = entry;
  if (!value) return [];
  if (typeof value !== "string") {
    mistakes.push({ file, line, setting, problem: "expected a path or a list of paths" });
    return [];
  }
  return expandGlob(resolve(dirname(file), value.replace(/^~(?=\/|$)/, homedir())), mistakes).sort();
}

/** The files of one include setting merge deeply with each other, but replace whole settings of their includer. */
function readIncluded(
  setting: string,
  patterns: Tree | undefined,
  chain: string[],
  mistakes: Mistake[],
  texts?: Texts,
): Mapping {
  let merged: Mapping = new Map();
  if (!patterns) return merged;
  for (const entry of Array.isArray(patterns.value) ? patterns.value : [patterns]) {
    for (const file of filesNamedBy(setting, entry, mistakes)) {
      const own = readMapping(file, mistakes, texts);
      if (!own) continue;
      const real = realpathSync(file);
      if (chain.includes(real)) {
        const problem = `includes form a loop: ${[...chain.slice(chain.indexOf(real)), real].join(" -> ")}`;
        mistakes.push({ file: entry.file, line: entry.line, setting, problem });
        continue;
      }
      const nested = readIncluded("include", own.get("include"), [...chain, real], mistakes, texts);
      merged = mergeDeep(merged, new Map([...own, ...nested]), "join");
    }
  }
  return merged;
}

export function readWithIncludes(file: string, mistakes: Mistake[], texts?: Texts): Mapping {
  const own = mayExist(file) ? readMapping(file, mistakes, texts) : undefined;
  const chain = own ? [realpathSync(file)] : [];
  const dropIns = own?.get("default_include") ?? { file, line: 1, value: `${basename(file)}.d/*.conf` };
  const merged = new Map([
    ...(own ?? []),
    // Salt does not mind a default_include that matches the main file: it follows `include` only.
    ...readIncluded("default_include", dropIns, [], mistakes, texts),
    ...readIncluded("include", own?.get("include"), chain, mistakes, texts),
  ]);
  merged.delete("include");
  merged.delete("default_include");
  return merged;
}

export function textsWithIncludes(file: string): Texts {
  const texts: Texts = new Map();
  readWithIncludes(file, [], texts);
  return texts;
}
