import { ConfigError } from "../../src/config/config-error.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";

export type ConfigFiles = Record<string, string | Uint8Array>;

/** A config folder, in whose text `$DIR` stands for the folder itself. */
export function folderWith(files: ConfigFiles): string {
  const dir = scratchFolder();
  const filled = Object.entries(files).map(([name, content]) => [
    name,
    typeof content === "string" ? content.replaceAll("$DIR", dir) : content,
  ]);
  writeFiles(dir, Object.fromEntries(filled));
  return dir;
}

/** The lines of the error, with paths relative to the config folder. None if the config loads. */
export function mistakesIn(load: (dir: string) => unknown, files: ConfigFiles): string[] {
  const dir = folderWith(files);
  try {
    load(dir);
    return [];
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.message.replaceAll(`${dir}/`, "").split("\n");
  }
}
