/** What the three daemons' commands share: their flags, their log, stopping on a signal, and restarting in place. */

import { version } from "../../package.json";
import { LOG_LEVEL_NAMES, logLevelOf } from "../config/load.ts";
import type { Account, IgnoredSetting, LogLevel } from "../config/settings.ts";
import { descriptors } from "../io/network.ts";
import { bequestFile, checkReplaceable, executablePath } from "../io/program.ts";
import { system } from "../io/system.ts";
import { openLog } from "../observe/log.ts";
import { type Host, type Role, runDaemon } from "../roles/daemon.ts";
import { startStoreThread } from "../store/sqlite/open.ts";
import { type Command, configFlags, defineCommand, UsageError } from "./command.ts";
import { become } from "./daemon/become.ts";
import { askForRehearsal, REHEARSE_FLAG, rehearse } from "./daemon/rehearsal.ts";
import { depart, inherit } from "./daemon/succession.ts";
import { untilSignalled } from "./signals.ts";

const args = {
  "log-level": { type: "string", alias: "l", valueHint: "level", description: "Overrides the log_level setting" },
  [REHEARSE_FLAG]: { type: "boolean", description: "The trial start that brine restart makes; not for use by hand" },
  ...configFlags,
} as const;

export interface Configured {
  role: Role;
  logLevel: LogLevel;
  ignored: IgnoredSetting[];
  account?: Account | undefined;
}

export function daemonCommand(meta: Command["meta"], configure: (dir: string) => Promise<Configured>): Command {
  return defineCommand({
    meta,
    args,
    async run({ flags }) {
      const stop = untilSignalled();
      const isSuccessor = bequestFile() !== undefined;
      const takeEstate = inherit();
      const asked = flags["log-level"];
      if (asked !== undefined && !logLevelOf(asked)) {
        throw new UsageError(`--log-level takes one of ${LOG_LEVEL_NAMES.join(", ")}, not "${asked}"`);
      }
      const { role, logLevel, ignored, account } = await configure(flags["config-dir"]);
      if (flags[REHEARSE_FLAG]) return rehearse(role).then(() => 0);
      const executable = executablePath();
      if (account && !isSuccessor) return become(account, executable, stop).then(() => 0);
      const log = await openLog(logLevelOf(asked ?? "") ?? logLevel);
      for (const setting of ignored) log.warn(setting, "this setting has no effect in Brine");
      if (account) log.warn({ setting: "user" }, "a restart in place stays root; stop and start to change user");
      const restarts: Host["restarts"] = {
        role: meta.name,
        version,
        descriptors,
        takeEstate,
        async rehearse(held, signal) {
          checkReplaceable();
          await askForRehearsal(executable, role.brine.store, held, signal);
        },
      };
      const departure = await runDaemon({ io: system, log, startStoreThread, restarts }, role, stop);
      if (departure) await depart(departure, executable, stop).then(() => log.info("stopped"));
      return 0;
    },
  });
}
