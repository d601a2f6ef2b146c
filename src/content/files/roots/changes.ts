/** What `fileserver_events` tells of `file_roots`. The times are kept in Salt's own file, so a swap hides no change. */
import { dirname, join } from "node:path";
import type { MasterSettings } from "../../../config/settings.ts";
import { ROOTS } from "../../../config/site/files.ts";
import type { Files } from "../../../io/io.ts";
import { FileRoots, type RootSettings } from "./file-roots.ts";

/** In seconds, by path. */
type Times = Map<string, number>;

/** Python and JavaScript round a file's time differently. */
const SAME_WITHIN_SECONDS = 1e-6;

async function scan(files: Files, roots: FileRoots, folder: string, times: Times): Promise<void> {
  for (const { name, kind } of (await files.list(folder)) ?? []) {
    const path = join(folder, name);
    if (kind === "directory") await scan(files, roots, path, times);
    const stat = kind === "directory" || roots.isIgnored(path) ? undefined : await files.stat(path);
    if (stat?.kind === "file") times.set(path, stat.mtimeMs / 1000);
  }
}

function parse(text: string): Times {
  return new Map(text.matchAll(/^(.+):([\d.]+)$/gm).map(([, path = "", time]) => [path, Number(time)]));
}

/** The data of the event `salt/fileserver/roots/update`. */
export async function findChanges(files: Files, settings: RootSettings & Pick<MasterSettings, "cachedir">) {
  const record = join(settings.cachedir, ROOTS, "mtime_map");
  const roots = new FileRoots(files, settings);
  const before = parse((await files.read(record))?.toString() ?? "");
  const now: Times = new Map();
  for (const root of new Set(Object.values(settings.file_roots).flat())) await scan(files, roots, root, now);

  const differs = ([path, time]: [string, number]) => Math.abs((now.get(path) ?? time) - time) > SAME_WITHIN_SECONDS;
  const changes = {
    changed: [...before].filter(differs).map(([path]) => path),
    removed: [...before.keys()].filter((path) => !now.has(path)),
    added: [...now.keys()].filter((path) => !before.has(path)),
  };
  const changed = Object.values(changes).some((paths) => paths.length > 0);
  if (changed) {
    await files.makeDirectory(dirname(record), 0o755);
    await files.write(record, Array.from(now, ([path, time]) => `${path}:${time}\n`).join(""), { mode: 0o644 });
  }
  return { changed, files: changes, backend: ROOTS };
}
