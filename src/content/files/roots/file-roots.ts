/** Which file on disk an environment and a path name. */
import { join } from "node:path";
import type { MasterSettings } from "../../../config/settings.ts";
import type { FileStat, Files } from "../../../io/io.ts";
import { compileGlobs } from "../../../wire/glob.ts";
import type { Query } from "../backend.ts";
import { isInside, isSafeInPath } from "../query.ts";

export type RootSettings = Pick<
  MasterSettings,
  "file_roots" | "file_ignore_regex" | "file_ignore_glob" | "fileserver_followsymlinks" | "fileserver_ignoresymlinks"
>;

export interface FoundFile {
  path: string;
  stat: FileStat;
}

/** The entry for every environment that has none of its own. In its roots, the word stands for the environment. */
const ANY_ENVIRONMENT = "__env__";

/** The `index` option picks one root, counting from the end if it is negative. */
function pickRoots(roots: string[], index: string | undefined): string[] {
  if (index === undefined) return roots;
  const root = /^[+-]?\d+$/.test(index) ? roots.at(Number(index)) : undefined;
  return root === undefined ? [] : [root];
}

export type IgnoreSettings = Pick<RootSettings, "file_ignore_regex" | "file_ignore_glob">;

export function ignoreRule(settings: IgnoreSettings): (path: string) => boolean {
  const patterns = settings.file_ignore_regex.map((source) => new RegExp(source));
  const matchesGlob = compileGlobs(settings.file_ignore_glob);
  return (path) => matchesGlob(path) || patterns.some((pattern) => pattern.test(path));
}

export class FileRoots {
  readonly isIgnored: (path: string) => boolean;
  private readonly roots: Map<string, string[]>;

  constructor(
    private readonly files: Files,
    readonly settings: RootSettings,
  ) {
    this.roots = new Map(Object.entries(settings.file_roots));
    this.isIgnored = ignoreRule(settings);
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
  async find({ environment, path: rel, index }: Query): Promise<FoundFile | undefined> {
    for (const root of pickRoots(this.of(environment), index)) {
      const path = join(root, rel);
      // Salt tests the whole path here, but only the part below the root in its lists.
      if (this.isIgnored(path)) continue;
      const stat = await this.files.stat(path);
      if (stat?.kind === "file" && (await this.mayServe(root, path))) return { path, stat };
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
