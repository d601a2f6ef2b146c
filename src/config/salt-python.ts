/** Which Python runs the site's Salt. */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";

/** The first is where the onedir packages keep it; the second serves the shell wrappers of pip, conda and pyenv. */
const BESIDE = ["bin/python3", "python3"];
const INSTALLED = "{lib,lib64}/python3*/{site,dist}-packages/salt-[0-9]*-info";

/** The start of a command line, or undefined on a host without Salt. Throws if `salt_python` names nothing. */
export function findSaltPython(named: string | undefined, path = searchPath()): string[] | undefined {
  if (named !== undefined) {
    const python = locate(named, path);
    if (python) return [python];
    throw new Error(`brine.salt_python is ${named}, but there is no such file`);
  }
  const found = locate("salt-call", path);
  if (!found) return undefined;
  const script = realpathSync(found);
  const [program = "", ...options] = interpreterOf(script);
  const isPython = /^(platform-)?python/.test(basename(program));
  const python = isPython ? locate(program, path) : BESIDE.map((name) => join(dirname(script), name)).find(isFile);
  return python ? [python, ...(isPython ? options : [])] : undefined;
}

/** Such as 3007, if the one Salt under this Python's prefix shows it by its name. */
export function installedRelease(python: string): number | undefined {
  const scan = () => [...new Bun.Glob(INSTALLED).scanSync({ cwd: dirname(dirname(python)), onlyFiles: false })];
  const names = unlessUnreadable(scan) ?? [];
  const releases = new Set(names.map((name) => Number.parseInt(basename(name).slice("salt-".length), 10)));
  return releases.size === 1 ? [...releases][0] : undefined;
}

const searchPath = (): string => (process.env.BRINE_FIND_SALT === "0" ? "" : (process.env.PATH ?? ""));

function locate(program: string, path: string): string | undefined {
  const folders = path.split(":").filter((folder) => folder.startsWith("/"));
  return (program.includes("/") ? [program] : folders.map((folder) => join(folder, program))).find(isFile);
}

function interpreterOf(script: string): string[] {
  const [, line = ""] = /^#!(.*)/.exec(unlessUnreadable(() => readFileSync(script, "utf8")) ?? "") ?? [];
  const words = line.trim().split(/\s+/);
  return basename(words[0] ?? "") === "env" ? words.slice(words[1] === "-S" ? 2 : 1) : words;
}

const isFile = (path: string): boolean => unlessUnreadable(() => statSync(path).isFile()) ?? false;

/** A Salt that this user may not read must not keep a master from starting that has no need of it. */
function unlessUnreadable<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
