/** Turns a Salt config folder into typed settings, or throws one `ConfigError` with everything that is wrong. */
import { join, resolve } from "node:path";
import { readAccessRules } from "./access-rules.ts";
import { ConfigError, type Mistake } from "./config-error.ts";
import { mayExist, statOf } from "./disk.ts";
import { readWithIncludes } from "./includes.ts";
import { readPassphrases } from "./keys.ts";
import { readMaster } from "./master.ts";
import { readMinion } from "./minion.ts";
import { Reader } from "./reader.ts";
import type {
  IgnoredSetting,
  Loaded,
  MasterSettings,
  MinionSettings,
  SyndicSettings,
  UplinkSettings,
} from "./settings.ts";
import { siteSalt } from "./site-salt.ts";
import { readSyndicUplink } from "./uplink.ts";
import { judgeMasterUser, judgeMinionUser } from "./user.ts";
import { MASTER_DEFAULTS, MINION_DEFAULTS } from "./verdicts/defaults.ts";
import { type Judged, judge } from "./verdicts/judge.ts";
import { MASTER_VERDICTS } from "./verdicts/master.ts";
import { MINION_VERDICTS, UPLINK_VERDICTS } from "./verdicts/minion.ts";

export { LOG_LEVEL_NAMES, logLevelOf } from "./log-level.ts";

type Open = (name: "master" | "minion") => Reader;

const byPlace = (a: Mistake, b: Mistake) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0);

function readFolder<T>(dir: string, read: (open: Open) => T): { result: T; mistakes: Mistake[] } {
  const folder = resolve(dir);
  if (!statOf(folder)?.isDirectory()) {
    const problem = mayExist(folder) ? "not a config folder that can be read" : "no such config folder";
    throw new ConfigError([{ file: folder, problem }]);
  }
  const mistakes: Mistake[] = [];
  const result = read((name) => {
    const file = join(folder, name);
    return new Reader(file, readWithIncludes(file, mistakes), mistakes);
  });
  return { result, mistakes: mistakes.sort(byPlace) };
}

function load<T>(dir: string, read: (open: Open) => T): T {
  const { result, mistakes } = readFolder(dir, read);
  if (mistakes.length > 0) throw new ConfigError(mistakes);
  return result;
}

function readForDaemon(master: Reader): MasterSettings {
  const settings = readMaster(master);
  const { key_pass } = readPassphrases(master);
  return { ...settings, key_pass, access: readAccessRules(master, settings.nodegroups) };
}

const withoutEffect = (judged: Judged[]): IgnoredSetting[] =>
  judged
    .filter(({ verdict, idle }) => !idle && (verdict === "needless" || verdict === "unknown"))
    .map(({ setting, file, line }) => ({ setting, file, line }));

function judgeMaster(master: Reader, settings: MasterSettings): { judged: Judged[]; ignored: IgnoredSetting[] } {
  const judged = judge(master, MASTER_DEFAULTS, MASTER_VERDICTS);
  const needy = judged.filter(({ needsSalt }) => needsSalt);
  const salt = needy.length > 0 && siteSalt(settings.brine.salt_python);
  if (salt && "problem" in salt) {
    for (const { setting } of needy) master.fail(setting, `needs Salt on this host, and ${salt.problem}`);
  }
  return { judged, ignored: [...judgeMasterUser(master, settings), ...withoutEffect(judged)] };
}

function readRelay(master: Reader, minion: Reader) {
  const settings = { master: readForDaemon(master), uplink: readSyndicUplink(master, minion) };
  const { judged, ignored } = judgeMaster(master, settings.master);
  // The rest of that file belongs to the minion on this host.
  const ofUplink = judge(minion, MINION_DEFAULTS, UPLINK_VERDICTS)
    .filter(({ verdict }) => verdict === "honoured" || verdict === "refused")
    .map((each) => ({ ...each, why: each.why || "the uplink" }));
  return { settings, ignored, judged: [...judged, ...ofUplink] };
}

export function loadMaster(dir: string): Loaded<MasterSettings> {
  return load(dir, (open) => {
    const master = open("master");
    const settings = readForDaemon(master);
    return { settings, ignored: judgeMaster(master, settings).ignored };
  });
}

export function loadSyndic(dir: string): Loaded<SyndicSettings> {
  return load(dir, (open) => readRelay(open("master"), open("minion")));
}

export function loadMinion(dir: string): Loaded<MinionSettings> {
  return load(dir, (open) => {
    const minion = open("minion");
    const settings = readMinion(minion);
    const judged = judge(minion, MINION_DEFAULTS, MINION_VERDICTS);
    return { settings, ignored: [...judgeMinionUser(minion, settings.user), ...withoutEffect(judged)] };
  });
}

/** For commands that only talk to a master, which may be a stock one with settings that Brine would refuse. */
export function loadMasterForTools(dir: string): MasterSettings {
  return load(dir, (open) => readMaster(open("master")));
}

export const loadPassphrases = (dir: string) => load(dir, (open) => readPassphrases(open("master")));

export interface Inspection {
  /** Where there is a mistake, the default stands in. */
  master: MasterSettings;
  /** For a syndic. */
  uplink?: UplinkSettings;
  judged: Judged[];
  /** What the daemon would stop at. */
  mistakes: Mistake[];
}

/** Reads a folder as the daemon for it would: a syndic if either file names a master above, and otherwise a master. */
export function inspectConfig(dir: string): Inspection {
  const { result, mistakes } = readFolder(dir, (open) => {
    const master = open("master");
    // A master that is no syndic does not care what is wrong with the minion's file.
    const minion = readFolder(dir, (apart) => apart("minion")).result;
    if (master.has("syndic_master") || minion.has("syndic_master")) {
      const { settings, judged } = readRelay(master, open("minion"));
      return { ...settings, judged };
    }
    const settings = readForDaemon(master);
    return { master: settings, judged: judgeMaster(master, settings).judged };
  });
  return { ...result, mistakes };
}
