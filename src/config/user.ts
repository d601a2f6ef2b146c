/** What becomes of a `user` setting that names another account than the one which starts the daemon. */
import { userInfo } from "node:os";
import { join } from "node:path";
import { findAccount, type Needs } from "./account.ts";
import { mayExist } from "./disk.ts";
import type { Reader } from "./reader.ts";
import type { Account, IgnoredSetting } from "./settings.ts";

type Self = { uid: number; username: string };

function judgeUser(config: Reader, user: string, harm: string | undefined, self: Self): IgnoredSetting[] {
  const place = config.placeOf("user");
  if (!place || user === "root" || (self.uid !== 0 && user === self.username)) return [];
  if (self.uid === 0 && harm) config.fail("user", `not supported: ${harm}; start Brine as ${user} instead`);
  return [{ setting: "user", ...place }];
}

/** Salt, started as root, hands the folders inside `pki_dir` back to its user, but not the key pair beside them. */
export function judgeMasterUser(config: Reader, needs: Needs): { ignored: IgnoredSetting[]; account?: Account } {
  const [{ user, pki_dir }, self] = [needs.master, userInfo()];
  if (self.uid !== 0 || user === "root") return { ignored: judgeUser(config, user, undefined, self) };
  const account = findAccount(needs);
  if (!("obstacle" in account)) return { ignored: [], account };
  const why = `Brine and the site's modules run as root, not as ${user}, since ${account.obstacle}`;
  const harm = mayExist(join(pki_dir, "master.pem")) ? undefined : `${why}, and Salt could not read a key made by root`;
  return { ignored: judgeUser(config, user, harm, self).map((setting) => ({ ...setting, why })) };
}

export function judgeMinionUser(config: Reader, user: string, self: Self = userInfo()) {
  return judgeUser(config, user, "jobs would run as root", self);
}
