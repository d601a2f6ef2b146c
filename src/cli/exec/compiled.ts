/**
 * Loading its source takes most of the time of `brine exec`, so `npm run setup` keeps it as bytecode. That is used only
 * while the source is what it was made from.
 */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "../command.ts";

export const ROOT = join(import.meta.dir, "../../..");
export const COMPILED_FOLDER = "node_modules/.cache/brine";
export const MANIFEST = join(COMPILED_FOLDER, "exec.json");

export interface Manifest {
  /** From the project's folder. The lock file stands for the dependencies. */
  inputs: string[];
  digest: string;
}

export function digestOf(root: string, inputs: string[]): string {
  const hashes = inputs.map((path) => Bun.hash(readFileSync(join(root, path))));
  return String(Bun.hash([Bun.revision, root, ...hashes].join()));
}

export function isCompiled(root: string): boolean {
  try {
    const { inputs, digest }: Manifest = JSON.parse(readFileSync(join(root, MANIFEST), "utf8"));
    return digestOf(root, inputs) === digest;
  } catch {
    return false;
  }
}

export async function loadExec(): Promise<{ default: Command }> {
  return isCompiled(ROOT) ? require(join(ROOT, COMPILED_FOLDER, "exec.js")) : import("../exec.ts");
}
