/** Turns a Salt config folder into typed settings, or throws one `ConfigError` with everything that is wrong. */
import { join, resolve } from "node:path";
import { readAccessRules } from "./access-rules.ts";
import { ConfigError, type Mistake } from "./config-error.ts";
import { mayExist, statOf } from "./disk.ts";
import { readWithIncludes } from "./includes.ts";
import { readPassphrases } from "./keys.ts";
import { excuseForDaemon, excuseForTools } from "./leniency.ts";
import { readMaster } from "./master.ts";
import { readMinion } from "./minion.ts";
import { Reader } from "./reader.ts";
import type {
  Account,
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
    .filter(({ verdict, idle }) => !idle && ["needless", "unknown", "ignored"].includes(verdict))
    .map(({ setting, file, line, verdict, why }) => ({ setting, file, line, ...(verdict === "ignored" && { why }) }));

function judgeMaster(master: Reader, settings: MasterSettings): { judged: Judged[]; ignored: IgnoredSetting[] } {
  const judged = judge(master, MASTER_DEFAULTS, MASTER_VERDICTS);
  const needy = judged.filter(({ needsSalt }) => needsSalt);
  const salt = needy.length > 0 && siteSalt(settings.brine.salt_python);
  if (salt && "problem" in salt) {
    for (const { setting } of needy) master.fail(setting, `needs Salt on this host, and ${salt.problem}`);
  }
  const excused = excuseForDaemon(master, settings);
  const all = judged.map((each): Judged => {
    const mistake = excused.find(({ setting }) => setting === each.setting);
    if (!mistake) return each;
    const { setting, file, line, idle } = each;
    return { setting, file, line, idle, verdict: idle ? "needless" : "ignored", why: mistake.problem };
  });
  return { judged: all, ignored: withoutEffect(all) };
}

/** `minion` is given for a syndic. */
function readServer(master: Reader, minion?: Reader) {
  const settings = readForDaemon(master);
  const before = master.mistakes.length;
  const uplink = minion && readSyndicUplink(master, minion);
  // None of these may be excused, though the minion's `id` has the name of a setting that can be.
  const inUplink = master.mistakes.splice(before);
  const { judged, ignored } = judgeMaster(master, settings);
  master.mistakes.push(...inUplink);
  const configFiles = [master, minion].flatMap((each) => each?.all() ?? []).map(([, { file }]) => file);
  const user = judgeMasterUser(master, { master: settings, uplink, configFiles: [...new Set(configFiles)] });
  // The rest of that file belongs to the minion on this host.
  const ofUplink = (minion ? judge(minion, MINION_DEFAULTS, UPLINK_VERDICTS) : [])
    .filter(({ verdict }) => verdict === "honoured" || verdict === "refused")
    .map((each) => ({ ...each, why: each.why || "the uplink" }));
  const { account } = user;
  return {
    master: settings,
    uplink,
    account,
    ignored: [...user.ignored, ...ignored],
    judged: [...judged, ...ofUplink],
  };
}

export function loadMaster(dir: string): Loaded<MasterSettings> {
  const { master, ignored, account } = load(dir, (open) => readServer(open("master")));
  return { settings: master, ignored, account };
}

export function loadSyndic(dir: string): Loaded<SyndicSettings> {
  const { master, uplink, ignored, account } = load(dir, (open) => readServer(open("master"), open("minion")));
  return { settings: { master, uplink: uplink as UplinkSettings }, ignored, account };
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
  return load(dir, (open) => {
    const master = open("master");
    const settings = readMaster(master);
    excuseForTools(master);
    return settings;
  });
}

export const loadPassphrases = (dir: string) => load(dir, (open) => readPassphrases(open("master")));

export interface Inspection {
  /** Where there is a mistake, the default stands in. */
  master: MasterSettings;
  /** For a syndic. */
  uplink?: UplinkSettings | undefined;
  account?: Account | undefined;
  ignored: IgnoredSetting[];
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
    const isSyndic = master.has("syndic_master") || minion.has("syndic_master");
    return readServer(master, isSyndic ? open("minion") : undefined);
  });
  return { ...result, mistakes };
}
