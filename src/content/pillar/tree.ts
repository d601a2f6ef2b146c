/** The SLS files under `pillar_roots`. It is synchronous, for the thread that renders, and sees an edit at once. */
import { readdirSync, type Stats } from "node:fs";
import { byCodePoint } from "../../python/spelling.ts";
import { compileGlob } from "../../wire/glob.ts";
import { unsupported } from "../jinja/failures.ts";
import { spend } from "../jinja/limits.ts";
import { isSettled, isUnchanged, statOf } from "../render/disk.ts";

const NAMES_KEPT_MAX = 200_000;
const STEPS_PER_FOLDER = 200;
/** Salt puts a name through a URL, in which these mean something. */
const URL_SYNTAX = /[\\[\]\0\t\r\n]|^\||\?(salt)?env=/;

/** Salt takes a folder that it may not read for an empty one, and so gives too little pillar in silence. */
export class Unreadable extends Error {
  constructor(path: string, error: unknown) {
    super(`${path} cannot be read: ${(error as NodeJS.ErrnoException).code}`);
  }
}

export interface SlsPlace {
  path: string;
  isInit: boolean;
}

interface Listing {
  /** Without `.sls`. */
  files: ReadonlySet<string>;
  folders: ReadonlySet<string>;
}

const EMPTY: Listing = { files: new Set(), folders: new Set() };

function look(path: string): Stats | undefined {
  try {
    return statOf(path);
  } catch (error) {
    throw new Unreadable(path, error);
  }
}

export class PillarTree {
  private readonly listings = new Map<string, Listing & { stat: Stats }>();
  private namesKept = 0;

  file(roots: readonly string[], relative: string): string | undefined {
    return roots.map((root) => `${root}/${relative}`).find((path) => look(path)?.isFile());
  }

  /** Every dot becomes a slash, so no name leads out of the roots. */
  sls(roots: readonly string[], name: string): SlsPlace | undefined {
    if (URL_SYNTAX.test(name)) unsupported(`the SLS name ${JSON.stringify(name)}`);
    const stem = name.replaceAll(".", "/").replace(/^\/+/, "");
    const plain = this.file(roots, `${stem}.sls`);
    const path = plain ?? this.file(roots, `${stem}/init.sls`);
    return path === undefined ? undefined : { path, isInit: !plain || stem.endsWith("/init") };
  }

  /** The names that match, in order. Only the folders that could hold one are looked at. */
  matching(roots: readonly string[], pattern: string): string[] {
    const fixed = pattern.replace(/[*?[].*/s, "");
    const matches = compileGlob(pattern, spend);
    const names = new Set<string>();
    const walk = (folder: string, prefix: string): void => {
      const { files, folders } = this.list(folder);
      const rest = fixed.slice(prefix.length);
      const some = fixed === pattern ? [rest, "init"].filter((file) => files.has(file)) : files;
      for (const file of some) {
        const name = prefix && file === "init" ? prefix.slice(0, -1) : prefix + file;
        if (matches(name)) names.add(name);
      }
      for (const name of fixed === pattern ? beginningsOf(rest).filter((name) => folders.has(name)) : folders) {
        if (rest.startsWith(`${name}.`) || name.startsWith(rest)) walk(`${folder}/${name}`, `${prefix}${name}.`);
      }
    };
    for (const root of roots) walk(root, "");
    return [...names].sort(byCodePoint);
  }

  private list(folder: string): Listing {
    spend(STEPS_PER_FOLDER);
    const stat = look(folder);
    if (!stat?.isDirectory()) return EMPTY;
    const known = this.listings.get(folder);
    if (known && isUnchanged(known.stat, stat)) return known;
    const settled = isSettled(stat);
    const listing = this.read(folder);
    if (settled) this.keep(folder, listing, stat);
    return listing;
  }

  private read(folder: string): Listing {
    const [files, folders] = [new Set<string>(), new Set<string>()];
    try {
      for (const entry of readdirSync(folder, { withFileTypes: true })) {
        const { name } = entry;
        if ((entry.isSymbolicLink() ? look(`${folder}/${name}`) : entry)?.isDirectory()) {
          folders.add(name);
        } else if (name.endsWith(".sls")) {
          files.add(name.slice(0, -".sls".length));
        }
      }
    } catch (error) {
      throw error instanceof Unreadable ? error : new Unreadable(folder, error);
    }
    return { files, folders };
  }

  private keep(folder: string, listing: Listing, stat: Stats): void {
    if (this.namesKept > NAMES_KEPT_MAX) {
      this.listings.clear();
      this.namesKept = 0;
    }
    this.listings.set(folder, { ...listing, stat });
    this.namesKept += 1 + listing.files.size + listing.folders.size;
  }
}

/** `a`, `a.b` and `a.b.c` for `a.b.c`, since a folder's name may hold dots. */
const beginningsOf = (name: string): string[] =>
  name.split(".").map((_, index, parts) => parts.slice(0, index + 1).join("."));
