/** A daemon runs as whoever starts it. Whether a `user` setting that names someone else matters depends on the role. */
import { userInfo } from "node:os";
import { join } from "node:path";
import { mayExist } from "./disk.ts";
import type { Reader } from "./reader.ts";
import type { IgnoredSetting, MasterSettings } from "./settings.ts";

type Account = { uid: number; username: string };

function judgeUser(config: Reader, user: string, harm: string | undefined, self: Account): IgnoredSetting[] {
  const place = config.placeOf("user");
  if (!place || user === "root" || (self.uid !== 0 && user === self.username)) return [];
  if (self.uid === 0 && harm) config.fail("user", `not supported: ${harm}; start Brine as ${user} instead`);
  return [{ setting: "user", ...place }];
}

/** Salt, started as root, hands the folders inside `pki_dir` back to its user, but not the key pair beside them. */
export function judgeMasterUser(config: Reader, { user, pki_dir }: MasterSettings, self: Account = userInfo()) {
  const hasKey = mayExist(join(pki_dir, "master.pem"));
  return judgeUser(config, user, hasKey ? undefined : "Salt could not read a master key made by root", self);
}

export function judgeMinionUser(config: Reader, user: string, self: Account = userInfo()) {
  return judgeUser(config, user, "jobs would run as root", self);
}
