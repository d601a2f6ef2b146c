/**
 * The requests with which a minion reads `file_roots`. A handler that fails throws, and the minion must then get no
 * reply: it takes an empty answer at its word, and deletes files.
 */
import type { MasterSettings, StateSettings } from "../../config/settings.ts";
import type { FileStat, Io } from "../../io/io.ts";
import type { Fields } from "../../wire/fields.ts";
import { pack, packBytes, packInteger, packMap, spliceArray, spliceMap } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { FileHashes } from "./file-hashes.ts";
import { FileRoots, type FoundFile, type RootSettings } from "./file-roots.ts";
import { type Listing, listEnvironment } from "./listing.ts";
import { masterOptions } from "./master-options.ts";
import { SharedResults } from "./shared-results.ts";

export type ContentSettings = RootSettings & StateSettings & Pick<MasterSettings, "hash_type" | "file_buffer_size">;

/** Resolves to the packed reply. */
export type ContentHandler = (load: Fields) => Promise<Buffer>;

/** Half of a highstate's requests are for lists, yet an operator expects an edit to show at once. */
const LISTING_KEEP_MS = 1_000;
const LISTINGS_MAX = 64;

export function contentRequests(
  io: Pick<Io, "files" | "clock">,
  settings: ContentSettings,
): Record<string, ContentHandler> {
  const roots = new FileRoots(io.files, settings);
  const hashes = new FileHashes(io, settings.hash_type);
  const listings = new SharedResults<Listing>(io.clock, LISTINGS_MAX);

  function list(load: Fields): Promise<Listing> {
    const environment = environmentOf(load);
    // Keyed by roots, since any number of environments may share the same ones.
    const key = roots.of(environment).join("\0");
    return listings.get(key, LISTING_KEEP_MS, () => listEnvironment(io.files, roots, environment));
  }

  const find = (load: Fields) => roots.find(environmentOf(load), load.needText("path"));
  const packHash = async (file: FoundFile) => pack({ hash_type: settings.hash_type, hsum: await hashes.of(file) });

  return {
    _master_opts: async (load) => pack(masterOptions(settings, roots.environments(), Boolean(load.value("env_only")))),
    _master_tops: async () => pack({}),
    _file_envs: async () => pack(roots.environments()),
    _file_list: async (load) => pack((await list(load)).files.filter(prefixTest(load))),
    _dir_list: async (load) => pack((await list(load)).directories.filter(prefixTest(load))),
    _file_list_emptydirs: async (load) => pack((await list(load)).emptyDirectories.filter(prefixTest(load))),

    async _symlink_list(load) {
      const hasPrefix = prefixTest(load);
      const links = (await list(load)).links.filter(([path]) => hasPrefix(path));
      return spliceMap(links.map(([path, target]) => [path, pack(target)]));
    },

    async _file_find(load) {
      const file = await find(load);
      if (!file) return pack({ path: "", rel: "" });
      return packMap({ path: file.path, rel: file.rel, back: "roots" }, { stat: packStat(file.stat) });
    },

    async _file_hash(load) {
      const file = await find(load);
      return file ? packHash(file) : pack("");
    },

    async _file_hash_and_stat(load) {
      const file = await find(load);
      return file ? spliceArray([await packHash(file), packStat(file.stat)]) : pack(["", null]);
    },

    // A request may ask for `gzip`. The minion looks in the reply to see whether it was used.
    async _serve_file(load) {
      const offset = load.number("loc") ?? -1;
      if (!Number.isSafeInteger(offset) || offset < 0) throw new PeerError('a request for a file has no valid "loc"');
      const file = await find(load);
      if (!file) return pack({ data: "", dest: "" });
      const data = await io.files.read(file.path, { offset, length: settings.file_buffer_size });
      if (!data) throw new Error(`${file.path} was removed while it was being served`);
      return packMap({ dest: file.rel }, { data: packBytes(data) });
    },
  };
}

/** YAML makes a number of an environment called 2024, and Salt makes the name "None" of nil. */
function environmentOf(load: Fields): string {
  if (!load.has("saltenv")) return "base";
  if (load.kind("saltenv") === "nil") return "None";
  return load.number("saltenv")?.toString() ?? load.needText("saltenv");
}

/** A plain prefix, not a folder: `web/` matches `web` itself, on which `file.recurse` depends, and `website` too. */
function prefixTest(load: Fields): (path: string) => boolean {
  const prefix = /[^/](?:.*[^/])?/s.exec(load.text("prefix") ?? "")?.[0] ?? "";
  return (path) => path.startsWith(prefix);
}

/** Python's `os.stat` as a list. */
function packStat({ mode, ino, dev, nlink, uid, gid, size, atimeMs, mtimeMs, ctimeMs }: FileStat): Buffer {
  const seconds = [atimeMs, mtimeMs, ctimeMs].map((ms) => Math.floor(ms / 1000));
  return spliceArray([mode, ino, dev, nlink, uid, gid, size, ...seconds].map(packInteger));
}
