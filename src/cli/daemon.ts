/** What the three daemons' commands share: their flags, their log, and stopping on a signal. */
import { LOG_LEVEL_NAMES, logLevelOf } from "../config/load.ts";
import type { IgnoredSetting, LogLevel } from "../config/settings.ts";
import { system } from "../io/system.ts";
import { openLog } from "../observe/log.ts";
import { type Role, runDaemon } from "../roles/daemon.ts";
import { startStoreThread } from "../store/sqlite/open.ts";
import { type Command, configFlags, defineCommand, UsageError } from "./command.ts";
import { untilSignalled } from "./signals.ts";

const args = {
  "log-level": { type: "string", alias: "l", valueHint: "level", description: "Overrides the log_level setting" },
  ...configFlags,
} as const;

export interface Configured {
  role: Role;
  logLevel: LogLevel;
  ignored: IgnoredSetting[];
}

export function daemonCommand(meta: Command["meta"], configure: (dir: string) => Promise<Configured>): Command {
  return defineCommand({
    meta,
    args,
    async run({ flags }) {
      const stop = untilSignalled();
      const asked = flags["log-level"];
      if (asked !== undefined && !logLevelOf(asked)) {
        throw new UsageError(`--log-level takes one of ${LOG_LEVEL_NAMES.join(", ")}, not "${asked}"`);
      }
      const { role, logLevel, ignored } = await configure(flags["config-dir"]);
      const log = await openLog(logLevelOf(asked ?? "") ?? logLevel);
      for (const setting of ignored) log.warn(setting, "this setting has no effect in Brine");
      await runDaemon({ io: system, log, startStoreThread }, role, stop);
      return 0;
    },
  });
}
