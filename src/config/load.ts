/** Turns a Salt config folder into typed settings, or throws one `ConfigError` with everything that is wrong. */
import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { readAccessRules } from "./access-rules.ts";
import { ConfigError, type Mistake } from "./config-error.ts";
import { mayExist } from "./disk.ts";
import { readWithIncludes } from "./includes.ts";
import { readMaster } from "./master.ts";
import { readMinion } from "./minion.ts";
import { Reader } from "./reader.ts";
import { MASTER_REFUSALS, MINION_REFUSALS, UPLINK_REFUSALS } from "./refusals.ts";
import { refusePillar } from "./roots.ts";
import { MASTER_DEFAULTS, MINION_DEFAULTS } from "./salt-defaults.ts";
import type { IgnoredSetting, Loaded, MasterSettings, MinionSettings, SyndicSettings } from "./settings.ts";
import { readSyndicUplink } from "./uplink.ts";
import { judgeMasterUser, judgeMinionUser } from "./user.ts";
import { judge } from "./verdicts.ts";

export { LOG_LEVEL_NAMES, logLevelOf } from "./log-level.ts";

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

const byPlace = (a: Mistake, b: Mistake) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0);

function load<T>(dir: string, read: (open: (name: "master" | "minion") => Reader) => T): T {
  const folder = resolve(dir);
  if (!isFolder(folder)) {
    const problem = mayExist(folder) ? "not a config folder that can be read" : "no such config folder";
    throw new ConfigError([{ file: folder, problem }]);
  }
  const mistakes: Mistake[] = [];
  const result = read((name) => {
    const file = join(folder, name);
    return new Reader(file, readWithIncludes(file, mistakes), mistakes);
  });
  if (mistakes.length > 0) throw new ConfigError(mistakes.sort(byPlace));
  return result;
}

function readForDaemon(master: Reader): MasterSettings {
  const settings = readMaster(master);
  return { ...settings, access: readAccessRules(master, settings.nodegroups) };
}

function judgeMaster(master: Reader, settings: MasterSettings): IgnoredSetting[] {
  refusePillar(master);
  const ignored = [...judgeMasterUser(master, settings), ...judge(master, MASTER_DEFAULTS, MASTER_REFUSALS)];
  // Stock tools find Brine's returner there, so a warning would invite deleting a line that they need.
  return ignored.filter(({ setting }) => !(setting === "returner_dirs" && settings.master_job_cache === "brine"));
}

export function loadMaster(dir: string): Loaded<MasterSettings> {
  return load(dir, (open) => {
    const master = open("master");
    const settings = readForDaemon(master);
    return { settings, ignored: judgeMaster(master, settings) };
  });
}

/** For commands that only talk to a master, which may be a stock one with settings that Brine would refuse. */
export function loadMasterForTools(dir: string): MasterSettings {
  return load(dir, (open) => readMaster(open("master")));
}

export function loadMinion(dir: string): Loaded<MinionSettings> {
  return load(dir, (open) => {
    const minion = open("minion");
    const settings = readMinion(minion);
    const ignored = [...judgeMinionUser(minion, settings.user), ...judge(minion, MINION_DEFAULTS, MINION_REFUSALS)];
    return { settings, ignored };
  });
}

export function loadSyndic(dir: string): Loaded<SyndicSettings> {
  return load(dir, (open) => {
    const [master, minion] = [open("master"), open("minion")];
    const settings = { master: readForDaemon(master), uplink: readSyndicUplink(master, minion) };
    // The rest of that file belongs to the minion on this host, so none of it is listed as ignored.
    judge(minion, MINION_DEFAULTS, UPLINK_REFUSALS);
    return { settings, ignored: judgeMaster(master, settings.master) };
  });
}
