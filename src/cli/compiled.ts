/**
 * Loading its source takes most of the time of `brine exec` and of a restart in place, and leaves a daemon 9 MB larger.
 * So `npm run setup` keeps these commands as bytecode, which is used only while the source is what it was made from.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "./command.ts";

export const ROOT = join(import.meta.dir, "../..");
export const COMPILED_FOLDER = "node_modules/.cache/brine";
export const COMPILED_COMMANDS = ["exec", "master", "syndic", "minion"] as const;
type Verb = (typeof COMPILED_COMMANDS)[number];

export interface Manifest {
  /** From the project's folder. The lock file stands for the dependencies. */
  inputs: string[];
  digest: string;
}

export const manifestOf = (verb: Verb): string => join(COMPILED_FOLDER, `${verb}.json`);

export function digestOf(root: string, inputs: string[]): string {
  const hashes = inputs.map((path) => Bun.hash(readFileSync(join(root, path))));
  return String(Bun.hash([Bun.revision, root, ...hashes].join()));
}

export function isCompiled(root: string, verb: Verb): boolean {
  try {
    const { inputs, digest }: Manifest = JSON.parse(readFileSync(join(root, manifestOf(verb)), "utf8"));
    return digestOf(root, inputs) === digest;
  } catch {
    return false;
  }
}

type Loaded = { default: Command };

export async function compiledOr(verb: Verb, source: () => Promise<Loaded>): Promise<Loaded> {
  return isCompiled(ROOT, verb) ? require(join(ROOT, COMPILED_FOLDER, `${verb}.js`)) : source();
}
