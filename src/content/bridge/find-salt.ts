/** Which Python runs the site's Salt. */
import { basename, dirname, isAbsolute, join } from "node:path";
import type { Io } from "../../io/io.ts";
import { BridgeError } from "./errors.ts";

const HEAD_BYTES = 1024;
/** The first is where the onedir packages keep it; the second serves the shell wrappers of pip, conda and pyenv. */
const BESIDE = ["bin/python3", "python3"];

/** The start of a command line, or undefined on a host without Salt. */
export async function findPython(io: Io, named: string | undefined): Promise<string[] | undefined> {
  if (named !== undefined) {
    const python = named.includes("/") ? named : io.children.find(named);
    if (python && (await isFile(io, python))) return [python];
    throw new BridgeError(`brine.salt_python is ${named}, but there is no such file`);
  }
  const found = process.env.BRINE_FIND_SALT === "0" ? undefined : io.children.find("salt-call");
  const script = found && (await io.files.realPath(found));
  if (!script) return undefined;
  const head = await io.files.read(script, { offset: 0, length: HEAD_BYTES });
  const [program = "", ...options] = interpreterOf(String(head));
  if (/^(platform-)?python/.test(basename(program))) {
    const python = isAbsolute(program) ? program : io.children.find(program);
    return python && (await isFile(io, python)) ? [python, ...options] : undefined;
  }
  for (const python of BESIDE.map((name) => join(dirname(script), name))) {
    if (await isFile(io, python)) return [python];
  }
  return undefined;
}

function interpreterOf(script: string): string[] {
  const words = /^#!(.*)/.exec(script)?.[1]?.trim().split(/\s+/) ?? [];
  return basename(words[0] ?? "") === "env" ? words.slice(words[1] === "-S" ? 2 : 1) : words;
}

const isFile = async (io: Io, path: string): Promise<boolean> => (await io.files.stat(path))?.kind === "file";
