/** The secrets with which Salt's tools prove who runs them: one for the master's user, and one for each with rules. */
import { userInfo } from "node:os";
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { rulesFor } from "../../jobs/access/grants.ts";
import { isPlainName } from "../../jobs/access/patterns.ts";
import { digestOf } from "../../jobs/job.ts";
import { messageOf } from "../../observe/message.ts";
import { type Account, Accounts } from "../access/accounts.ts";

const KEY_BYTES = 56;
const KEY_FILE = { offset: 0, length: 1024 };

/** Undefined for a wrong key. The master's own user has no name. */
export type KeyHolder = (offered: string) => { name: string | undefined } | undefined;

/** Keys are kept across restarts, since a `salt` command that is waiting has already read one. */
export async function loadCallerKeys(context: Context, settings: MasterSettings): Promise<KeyHolder> {
  const { files, random } = context.io;
  const self = userInfo();
  const pathFor = (name: string): string => join(settings.cachedir, `.${name.replaceAll(/[\\/]/g, "_")}_key`);
  /** By digest, so that the time of a look-up says nothing about a key. */
  const holders = new Map<string, { name: string | undefined }>();

  async function keyAt(path: string, uid?: number): Promise<string> {
    const stat = await files.stat(path);
    const trusted = stat && !(stat.mode & 0o077) && (uid === undefined || [uid, self.uid].includes(stat.uid));
    const kept = (trusted && (await files.read(path, KEY_FILE))?.toString()) || "";
    if (kept.length >= KEY_BYTES && !holders.has(digestOf(kept))) return kept;
    const key = random.bytes(KEY_BYTES).toString("base64");
    await files.write(path, key, { mode: 0o600 });
    return key;
  }

  const ownKey = await keyAt(pathFor(settings.user));
  holders.set(digestOf(ownKey), { name: undefined });
  if ((await files.read(pathFor(self.username)))?.toString() !== ownKey) {
    await files.write(pathFor(self.username), ownKey, { mode: 0o600 });
  }

  const warn = (error: unknown, user?: string): [] => {
    context.warnings.add("could not give users their keys for the salt command", { user, cause: messageOf(error) });
    return [];
  };
  for (const { name, uid } of await usersWithRules(context, settings).catch(warn)) {
    if (uid === 0 || uid === self.uid || name === settings.user) continue;
    try {
      holders.set(digestOf(await keyAt(pathFor(name), uid)), { name });
      if ((await files.stat(pathFor(name)))?.uid !== uid) await files.setOwner(pathFor(name), uid);
    } catch (error) {
      warn(error, name);
    }
  }
  return (offered) => holders.get(digestOf(offered));
}

async function usersWithRules(context: Context, { access }: MasterSettings): Promise<Account[]> {
  const accounts = new Accounts(context);
  const names = access.unixUsers.map(([who]) => who);
  const named = await Promise.all(names.filter(isPlainName).map((name) => accounts.named(name)));
  const others = names.every(isPlainName) ? [] : await accounts.all();
  const found = new Map([...others, ...named].flatMap((account) => (account ? [[account.name, account]] : [])));
  return [...found.values()].filter(({ name }) => rulesFor(access.unixUsers, name).length > 0);
}
