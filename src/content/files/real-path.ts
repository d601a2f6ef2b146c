import { basename, dirname, join } from "node:path";
import type { Files } from "../../io/io.ts";

/** The real path of as much of `path` as exists, and then the rest. */
export async function resolveLinks(files: Files, path: string): Promise<string> {
  return (await files.realPath(path)) ?? join(await resolveLinks(files, dirname(path)), basename(path));
}
