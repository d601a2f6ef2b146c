import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { cleanUpAtExit } from "./cleanup.ts";

// Salt puts Unix sockets some 60 characters below a host's root, and a socket's path holds little more than 100.
const BASE_LENGTH_MAX = 20;

/** A new folder with a short path. It is removed at exit, unless BRINE_KEEP is set. */
export function scratchFolder(): string {
  const base = tmpdir().length <= BASE_LENGTH_MAX ? tmpdir() : "/tmp";
  const folder = realpathSync(mkdtempSync(join(base, "brine-")));
  if (!process.env.BRINE_KEEP) cleanUpAtExit({ folder });
  return folder;
}

/** Writes each file, named by its path below `folder`, and the folders that lead to it. */
export function writeFiles(folder: string, files: Record<string, string | Uint8Array>): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
  }
}
