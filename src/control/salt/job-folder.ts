import { createHash } from "node:crypto";
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";

/** Where Salt's own job cache keeps a job. */
export function jobFolder(
  { cachedir, hash_type }: Pick<MasterSettings, "cachedir" | "hash_type">,
  jid: string,
): string {
  const hash = createHash(hash_type).update(jid).digest("hex");
  return join(cachedir, "jobs", hash.slice(0, 2), hash.slice(2));
}
