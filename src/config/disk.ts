/** The few things that loading a config asks of the disk. */
import { isUtf8 } from "node:buffer";
import { lstatSync, opendirSync, readFileSync, type Stats, statSync } from "node:fs";
import type { Mistake } from "./config-error.ts";

const REASONS: Record<string, string> = {
  EACCES: "permission denied",
  EISDIR: "it is a folder",
  ELOOP: "its symbolic links form a loop",
  ENOENT: "it does not exist, or is a link to nothing",
};

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? String(error);
const isAbsence = (error: unknown): boolean => ["ENOENT", "ENOTDIR"].includes(codeOf(error));

function unreadable(file: string, error: unknown): Mistake {
  return { file, problem: `cannot be read: ${REASONS[codeOf(error)] ?? codeOf(error)}` };
}

/** False only when `path` is surely not there, so that a locked folder is never taken for an empty one. */
export function mayExist(path: string): boolean {
  try {
    lstatSync(path);
    return true;
  } catch (error) {
    return !isAbsence(error);
  }
}

/** Follows links. Undefined for whatever cannot be looked at. */
export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

/** For files of the host that only refine a guess. */
export function readOrEmpty(file: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

export function readText(file: string, mistakes: Mistake[]): string | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    mistakes.push(unreadable(file, error));
    return undefined;
  }
  if (isUtf8(bytes) && !bytes.includes(0)) return bytes.toString();

  const lines = bytes.toString("latin1").split("\n");
  const line = 1 + lines.findIndex((text) => text.includes("\0") || !isUtf8(Buffer.from(text, "latin1")));
  const found = bytes.includes(0) ? "is UTF-16 or binary" : "is not UTF-8";
  mistakes.push({ file, line, problem: `the text ${found}; save the file as UTF-8` });
  return undefined;
}

function namesIn(folder: string, mistakes: Mistake[]): string[] {
  const names: string[] = [];
  try {
    const listing = opendirSync(folder);
    for (let entry = listing.readSync(); entry; entry = listing.readSync()) names.push(entry.name);
    listing.closeSync();
  } catch (error) {
    if (!isAbsence(error)) mistakes.push(unreadable(folder, error));
  }
  return names;
}

export const isGlob = (path: string): boolean => /[*?[]/.test(path);

function matcher(part: string): (name: string) => boolean {
  // Braces, backslashes, a leading "!" and an unclosed "[" are ordinary characters to Python.
  const glob = new Bun.Glob(part.replace(/[{}\\]|^!|\[(?!.+\])/g, "\\$&"));
  return (name) => glob.match(name) && (part.startsWith(".") || !name.startsWith("."));
}

/** Expands an absolute pattern as Python's `glob` does: in folder order, past dot files, and with no `**`. */
export function expandGlob(pattern: string, mistakes: Mistake[]): string[] {
  let paths = [""];
  for (const part of pattern.split("/").slice(1)) {
    paths = paths.flatMap((folder) => {
      const names = isGlob(part) ? namesIn(`${folder}/`, mistakes).filter(matcher(part)) : [part];
      return names.map((name) => `${folder}/${name}`);
    });
  }
  return paths.filter(mayExist);
}
