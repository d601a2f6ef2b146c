/** Whether a master that root has started can become its `user`, as Salt's does. Finding out changes nothing. */
import { dirname, join } from "node:path";
import { programPaths } from "../io/program.ts";
import { mayExist } from "./disk.ts";
import type { Account, MasterSettings, UplinkSettings } from "./settings.ts";
import { siteSalt } from "./site-salt.ts";

const FIRST_OPEN_PORT = 1024;
const PROGRAM_FOLDER = join(import.meta.dir, "../..");
/** Takes pairs such as `-r PATH`, and prints the first path that fails its test. */
const PROBE = 'while [ $# -gt 0 ]; do [ "$1" "$2" ] || { printf %s "$2"; exit; }; shift 2; done';

export interface Needs {
  master: MasterSettings;
  uplink: UplinkSettings | undefined;
  configFiles: string[];
}

const nearestThere = (path: string): string => (mayExist(path) ? path : nearestThere(dirname(path)));

function probes({ master, uplink, configFiles }: Needs, folders: string[]): string[] {
  const { pki_dir, brine } = master;
  const salt = siteSalt(brine.salt_python);
  const keys = [join(pki_dir, "master.pem"), ...(uplink ? [join(uplink.pki_dir, "minion.pem")] : [])];
  const each = (test: string, paths: string[]) => paths.filter(mayExist).flatMap((path) => [test, path]);
  return [
    ...each("-x", [process.cwd(), ...("python" in salt ? salt.python.slice(0, 1) : [])]),
    ...each("-r", [
      ...programPaths(),
      PROGRAM_FOLDER,
      ...configFiles.flatMap((file) => [dirname(file), file]),
      ...keys,
    ]),
    ...each("-x", folders.map(nearestThere)),
    ...each("-w", [...folders, brine.store, ...["minions", "minions_pre"].map((name) => join(pki_dir, name))]),
  ];
}

export function findAccount(needs: Needs): Account | { obstacle: string } {
  const { user, pki_dir, cachedir, sock_dir, publish_port, ret_port, brine, access } = needs.master;
  const [setpriv, getent] = ["setpriv", "getent"].map((name) => Bun.which(name, { PATH: "/usr/bin:/bin" }));
  if (!setpriv || !getent) return { obstacle: "this host lacks setpriv or getent" };
  const entry = Bun.spawnSync([getent, "passwd", "--", user]).stdout.toString().trim().split(":");
  const [name, , uid, gid, , home = "/", shell = ""] = entry;
  if (name !== user) return { obstacle: "there is no such account" };
  if (Number(uid) === 0) return { obstacle: "that is another name for root" };
  if (access.unixUsers.length > 0) return { obstacle: "only root can give the users in publisher_acl their keys" };
  const port = Math.min(publish_port, ret_port, brine.event_bus?.port ?? FIRST_OPEN_PORT);
  if (port < FIRST_OPEN_PORT) return { obstacle: `only root can listen on port ${port}` };

  const secret = [pki_dir, dirname(brine.store), ...(needs.uplink ? [needs.uplink.pki_dir] : [])];
  const own = [...new Set([cachedir, sock_dir, ...secret])].sort();
  const launcher = [setpriv, `--reuid=${uid}`, `--regid=${gid}`, "--init-groups", "--"];
  const { success, stdout, stderr } = Bun.spawnSync([...launcher, "/bin/sh", "-c", PROBE, "sh", ...probes(needs, own)]);
  if (!success) return { obstacle: stderr.toString().trim() };
  if (stdout.length > 0) return { obstacle: `${user} lacks access to ${stdout}` };
  // As in Salt. The account's shell is often nologin, and `cmd.run` takes /bin/sh only while SHELL is unset.
  const env = { HOME: home, USER: user, LOGNAME: user, ...(process.env.SHELL !== undefined && { SHELL: shell }) };
  const modeOf = (path: string): number => (path !== cachedir && secret.includes(path) ? 0o700 : 0o755);
  const missingFolders = new Map(own.filter((path) => !mayExist(path)).map((path) => [path, modeOf(path)]));
  return { uid: Number(uid), gid: Number(gid), launcher, env, missingFolders };
}
