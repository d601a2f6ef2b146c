/** Which file on disk an environment and a path name. */
import { join, normalize, relative } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { FileStat, Files } from "../../io/io.ts";
import { compileGlobs } from "../../wire/glob.ts";

export type RootSettings = Pick<
  MasterSettings,
  "file_roots" | "file_ignore_regex" | "file_ignore_glob" | "fileserver_followsymlinks" | "fileserver_ignoresymlinks"
>;

export interface FoundFile {
  path: string;
  /** The path below its root. */
  rel: string;
  stat: FileStat;
}

/** The entry for every environment that has none of its own. In its roots, the word stands for the environment. */
const ANY_ENVIRONMENT = "__env__";

export const isInside = (folder: string, path: string): boolean => !/^\.\.(\/|$)/.test(relative(folder, path));

/** A minion names the environment, so it may lead only downwards from where it is put in a root. */
const isSafeInPath = (name: string): boolean =>
  !name.includes("\0") && name.split("/").every((part) => part !== "" && part !== "." && part !== "..");

/** A path may end in options, as in `top.sls?saltenv=dev`, unless it starts with `|`. */
function splitOptions(asked: string): { path: string; options: Map<string, string> } {
  const options = new Map<string, string>();
  if (asked.startsWith("|")) return { path: asked.replace(/^\|+/, ""), options };
  const [path = "", query = ""] = asked.split("?", 2);
  for (const option of query.split("&")) {
    const equalsAt = option.indexOf("=");
    if (equalsAt >= 0) options.set(option.slice(0, equalsAt), option.slice(equalsAt + 1));
  }
  return { path, options };
}

/** The `index` option picks one root, counting from the end if it is negative. */
function pickRoots(roots: string[], index: string | undefined): string[] {
  if (index === undefined) return roots;
  const root = /^[+-]?\d+$/.test(index) ? roots.at(Number(index)) : undefined;
  return root === undefined ? [] : [root];
}

export class FileRoots {
  readonly isIgnored: (path: string) => boolean;
  private readonly roots: Map<string, string[]>;

  constructor(
    private readonly files: Files,
    readonly settings: RootSettings,
  ) {
    this.roots = new Map(Object.entries(settings.file_roots));
    const patterns = settings.file_ignore_regex.map((source) => new RegExp(source));
    const matchesGlob = compileGlobs(settings.file_ignore_glob);
    this.isIgnored = (path) => matchesGlob(path) || patterns.some((pattern) => pattern.test(path));
  }

  environments(): string[] {
    return [...this.roots.keys()];
  }

  of(environment: string): string[] {
    const own = this.roots.get(environment);
    if (own) return own;
    return (this.roots.get(ANY_ENVIRONMENT) ?? [])
      .filter((root) => !root.includes(ANY_ENVIRONMENT) || isSafeInPath(environment))
      .map((root) => root.split(ANY_ENVIRONMENT).join(environment));
  }

  /** The first root that has the file wins. */
  async find(environment: string, asked: string): Promise<FoundFile | undefined> {
    const { path: wanted, options } = splitOptions(asked);
    if (wanted.startsWith("/") || wanted.includes("../") || wanted.includes("\0")) return undefined;
    const rel = normalize(wanted).replace(/\/$/, "");
    for (const root of pickRoots(this.of(options.get("saltenv") ?? environment), options.get("index"))) {
      const path = join(root, rel);
      // Salt tests the whole path here, but only the part below the root in its lists.
      if (this.isIgnored(path)) continue;
      const stat = await this.files.stat(path);
      if (stat?.kind === "file" && (await this.mayServe(root, path))) return { path, rel, stat };
    }
    return undefined;
  }

  /** A link that leads out of its root is the operator's own doing, and `fileserver_followsymlinks` allows it. */
  private async mayServe(root: string, path: string): Promise<boolean> {
    if (this.settings.fileserver_followsymlinks) return true;
    const [realRoot, realPath] = await Promise.all([this.files.realPath(root), this.files.realPath(path)]);
    return realRoot !== undefined && realPath !== undefined && isInside(realRoot, realPath);
  }
}
