/** Who may read the private keys, who may change keys and config, and whether Brine could write where it must. */
import { accessSync, constants } from "node:fs";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { statOf } from "../../config/disk.ts";
import { KEY_STATES, keyFolder } from "../../fleet/key-folders.ts";
import { type Check, type Item, listing, type Remark, type Site } from "./finding.ts";

const modeOf = (mode: number): string => `mode ${(mode & 0o777).toString(8).padStart(4, "0")}`;

function withMode(paths: string[], unwanted: number): Item[] {
  return paths.flatMap((name) => {
    const mode = statOf(name)?.mode ?? 0;
    return mode & unwanted ? [{ name, note: modeOf(mode) }] : [];
  });
}

function ownedByOthers(paths: string[], owners: (number | undefined)[]): Item[] {
  return paths.flatMap((name) => {
    const uid = statOf(name)?.uid;
    return uid === undefined || owners.includes(uid) ? [] : [{ name, note: `belongs to uid ${uid}` }];
  });
}

/** A folder that is missing would be made in the nearest one that is there. */
function isWritable(folder: string): boolean {
  try {
    accessSync(folder, constants.W_OK | constants.X_OK);
    return true;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT" && isWritable(dirname(folder));
  }
}

function uidOf(user: string): number | undefined {
  const { success, stdout } = Bun.spawnSync(["id", "-u", "--", user]);
  return success ? Number(stdout.toString()) : undefined;
}

function checkAccount({ master: { user }, account, ignored }: Site): Remark[] {
  if (account) return [{ level: "ok", text: `Started by root, Brine would become ${user}, as Salt does.` }];
  const why = ignored.find(({ setting }) => setting === "user")?.why;
  if (why) return [{ level: "warning", text: `${why}.` }];
  const { username } = userInfo();
  if (user === "root" || uidOf(user) === process.getuid?.()) return [];
  const text = `Salt runs as ${user}, and this check as ${username}. Start Brine as root or as ${user}, or Salt may be unable to use what it writes.`;
  return [{ level: "warning", text }];
}

export const checkPermissions: Check = (site) => {
  const { master, uplink, judged } = site;
  const { pki_dir, cachedir, sock_dir, brine, autosign_file, autoreject_file, autosign_grains_dir } = master;
  const privateKeys = [join(pki_dir, "master.pem"), ...(uplink ? [join(uplink.pki_dir, "minion.pem")] : [])];
  const keyFolders = [
    pki_dir,
    ...KEY_STATES.map((state) => keyFolder(pki_dir, state)),
    ...(uplink ? [uplink.pki_dir] : []),
  ];
  const signing = [autosign_file, autoreject_file, autosign_grains_dir].filter((path) => path !== undefined);
  const config = [...new Set(judged.flatMap(({ file }) => [dirname(file), file]))];
  const others = master.permissive_pki_access ? 0o007 : 0o077;
  const owners = [0, process.getuid?.(), uidOf(master.user)];

  const locked = [keyFolder(pki_dir, "pending"), cachedir, sock_dir, dirname(brine.store)].filter(
    (each) => !isWritable(each),
  );
  const remarks = [
    ...listing(
      "blocker",
      "This user cannot write where Brine must.",
      locked.map((name) => ({ name, note: "" })),
    ),
    ...checkAccount(site),
    ...listing("warning", "Others have access to a private key; run chmod 400 on it.", withMode(privateKeys, others)),
    ...listing("warning", "Others may change who is let in, or the config; run chmod go-w on these.", [
      ...withMode([...keyFolders, ...signing], others & 0o022),
      ...withMode(config, 0o022),
    ]),
    ...listing(
      "warning",
      "These belong neither to root nor to the master's user.",
      ownedByOthers([...privateKeys, ...keyFolders, ...signing, ...config], owners),
    ),
  ];
  return remarks.length > 0
    ? remarks
    : [{ level: "ok", text: "Only root and the master's user can change keys and config." }];
};
