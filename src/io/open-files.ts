/** This process's open files, as Linux reports them. Elsewhere nothing is known. */
import type { Files } from "./io.ts";

const DESCRIPTORS = "/proc/self/fd";

export async function openFilesLimit(files: Pick<Files, "read">): Promise<number | undefined> {
  const soft = (await files.read("/proc/self/limits"))?.toString().match(/^Max open files +(\d+)/m)?.[1];
  return soft === undefined ? undefined : Number(soft);
}

/** Since Linux 6.2 the folder's size is the count, which spares a listing. */
export async function countOpenFiles(files: Pick<Files, "list" | "stat">): Promise<number | undefined> {
  return (await files.stat(DESCRIPTORS))?.size || (await files.list(DESCRIPTORS))?.length;
}
