/** Everything that an environment holds, from one walk of its roots. */
import { basename, dirname, join, resolve } from "node:path";
import type { FileKind, FileStat, Files } from "../../../io/io.ts";
import type { Link } from "../backend.ts";
import { isInside } from "../query.ts";
import { resolveLinks } from "../real-path.ts";
import type { FileRoots } from "./file-roots.ts";

/** Paths are relative to their root. */
export interface Listing {
  files: string[];
  directories: string[];
  emptyDirectories: string[];
  links: Link[];
}

const identityOf = ({ dev, ino }: FileStat): string => `${dev}:${ino}`;

class Walk {
  private readonly files = new Set<string>();
  private readonly directories = new Set<string>();
  private readonly emptyDirectories = new Set<string>();
  private readonly links = new Map<string, string>();

  constructor(
    private readonly disk: Files,
    private readonly roots: FileRoots,
  ) {}

  async run(environment: string): Promise<Listing> {
    // A root that does not exist is ordinary: two are in Salt's defaults.
    for (const root of this.roots.of(environment)) await this.enter(root, "", []);
    return {
      files: [...this.files],
      directories: [...this.directories],
      emptyDirectories: [...this.emptyDirectories],
      links: [...this.links],
    };
  }

  /** `above` names the folders that lead here. A link back to one of them is listed, but not entered again. */
  private async enter(root: string, rel: string, above: string[]): Promise<void> {
    const stat = await this.disk.stat(join(root, rel));
    if (stat?.kind !== "directory" || above.includes(identityOf(stat))) return;
    const trail = [...above, identityOf(stat)];
    const entries = await this.disk.list(join(root, rel)).catch((error) => this.unlessUnwanted(rel, error));
    if (entries?.length === 0 && this.directories.has(rel)) this.emptyDirectories.add(rel);
    for (const { name, kind } of entries ?? []) {
      const child = join(rel, name);
      if (kind === "symlink") await this.addLink(root, child, trail);
      else this.add(child, kind);
      // As in Salt, ignoring a folder does not hide what is in it.
      if (kind === "directory") await this.enter(root, child, trail);
    }
  }

  /** Salt takes any folder that it may not read for an empty one. Here that is only so if nobody wants its files. */
  private unlessUnwanted(rel: string, error: NodeJS.ErrnoException): undefined {
    const isUnwanted = basename(rel) === "lost+found" || (rel !== "" && this.roots.isIgnored(rel));
    if (error.code !== "EACCES" || !isUnwanted) throw error;
  }

  private add(rel: string, kind: FileKind): void {
    if (this.roots.isIgnored(rel)) return;
    if (kind === "file") this.files.add(rel);
    if (kind === "directory") this.directories.add(rel);
  }

  private async addLink(root: string, rel: string, trail: string[]): Promise<void> {
    const { fileserver_followsymlinks: follow, fileserver_ignoresymlinks: hide } = this.roots.settings;
    const path = join(root, rel);
    const [target, stat] = await Promise.all([this.disk.readLink(path), this.disk.stat(path)]);
    if (target === undefined) return;
    if (!hide && !this.roots.isIgnored(rel)) {
      // Salt counts a link to nothing as a file.
      this.add(rel, stat?.kind ?? "file");
      if (stat?.kind === "directory" && (await this.disk.list(path))?.length === 0) this.emptyDirectories.add(rel);
      if (!follow || (await this.staysInRoot(root, path, target))) this.links.set(rel, target);
    }
    if (follow) await this.enter(root, rel, trail);
  }

  /** Salt allows a target one more leading `..` than the system does. `keep_symlinks` copies what this lets through. */
  private async staysInRoot(root: string, link: string, target: string): Promise<boolean> {
    const destination = resolve(target.startsWith("..") ? link : dirname(link), target);
    return isInside(await resolveLinks(this.disk, root), await resolveLinks(this.disk, destination));
  }
}

export function listEnvironment(files: Files, roots: FileRoots, environment: string): Promise<Listing> {
  return new Walk(files, roots).run(environment);
}
