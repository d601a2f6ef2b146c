/** The `roots` backend: folders on this host. */
import type { MasterSettings } from "../../../config/settings.ts";
import { ROOTS } from "../../../config/site/files.ts";
import type { FileStat, Io } from "../../../io/io.ts";
import { type Backend, FileChanged } from "../backend.ts";
import { FileHashes } from "./file-hashes.ts";
import { FileRoots, type RootSettings } from "./file-roots.ts";
import { Listings } from "./listings.ts";
import { stampOf } from "./stamps.ts";

export function rootsBackend(
  io: Pick<Io, "files" | "clock">,
  settings: RootSettings & Pick<MasterSettings, "hash_type">,
): Backend {
  const roots = new FileRoots(io.files, settings);
  const hashes = new FileHashes(io, settings.hash_type);
  const listings = new Listings(io, roots);
  return {
    name: ROOTS,
    environments: async () => roots.environments(),
    list: async (environment, kind) => (await listings.of(environment))[kind],
    links: async (environment) => (await listings.of(environment)).links,
    async find(query) {
      const file = await roots.find(query);
      if (!file) return undefined;
      return {
        path: file.path,
        rel: query.path,
        stat: asPythonList(file.stat),
        hash: async () => ({ hash_type: settings.hash_type, hsum: await hashes.of(file) }),
        async read(offset, length) {
          if (offset >= file.stat.size) return Buffer.alloc(0);
          const data = await io.files.read(file.path, { offset, length });
          const after = await io.files.stat(file.path);
          if (data && after && stampOf(after) === stampOf(file.stat)) return data;
          throw new FileChanged(`${file.path} changed while it was being read`);
        },
      };
    },
  };
}

function asPythonList({ mode, ino, dev, nlink, uid, gid, size, atimeMs, mtimeMs, ctimeMs }: FileStat): number[] {
  return [mode, ino, dev, nlink, uid, gid, size, ...[atimeMs, mtimeMs, ctimeMs].map((ms) => Math.floor(ms / 1000))];
}
