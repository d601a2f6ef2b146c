/** The secret with which Salt's tools prove that they run on this host, as the master's user. */
import { timingSafeEqual } from "node:crypto";
import { userInfo } from "node:os";
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { Io } from "../../io/io.ts";
import { digestOf } from "../../jobs/job.ts";

const KEY_BYTES = 56;

/** It is kept across restarts, since a `salt` command that is waiting has already read it. */
export async function loadRootKey(
  { files, random }: Io,
  { cachedir, user }: Pick<MasterSettings, "cachedir" | "user">,
): Promise<(offered: string) => boolean> {
  const pathFor = (name: string): string => join(cachedir, `.${name.replaceAll("\\", "_")}_key`);
  const { mode = 0o777 } = (await files.stat(pathFor(user))) ?? {};
  const kept = mode & 0o077 ? undefined : (await files.read(pathFor(user)))?.toString();
  const key = kept && kept.length >= KEY_BYTES ? kept : random.bytes(KEY_BYTES).toString("base64");
  for (const path of new Set([user, userInfo().username].map(pathFor))) {
    if (key !== kept || (await files.read(path))?.toString() !== key) await files.write(path, key, { mode: 0o600 });
  }
  const digest = Buffer.from(digestOf(key));
  return (offered) => timingSafeEqual(digest, Buffer.from(digestOf(offered)));
}
