/**
 * A listing is kept for as long as every folder and link that its walk saw has the same stat. Unlike a watch, that
 * check cannot lag behind an edit, and it works on network file systems.
 */
import type { FileStat, Files, Io } from "../../../io/io.ts";
import { Lru } from "../lru.ts";
import { Sharing } from "../sharing.ts";
import type { FileRoots } from "./file-roots.ts";
import { type Listing, listEnvironment } from "./listing.ts";
import { isSettled, stampOf } from "./stamps.ts";

const LISTINGS_MAX = 64;
const STATS_AT_ONCE = 64;

interface Kept {
  listing: Listing;
  seen: [path: string, stamp: string | undefined][];
}

const stampOrNone = (stat: FileStat | undefined): string | undefined => stat && stampOf(stat);

export class Listings {
  private readonly kept = new Lru<Kept>(LISTINGS_MAX);
  private readonly looks = new Sharing<Listing>();

  constructor(
    private readonly io: Pick<Io, "files" | "clock">,
    private readonly roots: FileRoots,
  ) {}

  of(environment: string): Promise<Listing> {
    // Keyed by roots, since any number of environments may share the same ones.
    const key = this.roots.of(environment).join("\0");
    return this.looks.fresh(key, async () => {
      const kept = this.kept.get(key);
      return kept && (await this.isCurrent(kept)) ? kept.listing : this.walk(key, environment);
    });
  }

  private async isCurrent({ seen }: Kept): Promise<boolean> {
    const isSame = async ([path, stamp]: Kept["seen"][number]) => stampOrNone(await this.io.files.stat(path)) === stamp;
    for (let at = 0; at < seen.length; at += STATS_AT_ONCE) {
      if ((await Promise.all(seen.slice(at, at + STATS_AT_ONCE).map(isSame))).includes(false)) return false;
    }
    return true;
  }

  private async walk(key: string, environment: string): Promise<Listing> {
    const { files, clock } = this.io;
    const startedAt = clock.now();
    const seen = new Map<string, FileStat | undefined>();
    const stat: Files["stat"] = async (path) => {
      const found = await files.stat(path);
      if (!seen.has(path)) seen.set(path, found);
      return found;
    };
    this.kept.delete(key);
    const listing = await listEnvironment({ ...files, stat }, this.roots, environment);
    if (seen.values().every((each) => each?.kind !== "directory" || isSettled(each, startedAt))) {
      this.kept.set(key, { listing, seen: Array.from(seen, ([path, each]) => [path, stampOrNone(each)]) });
    }
    return listing;
  }
}
