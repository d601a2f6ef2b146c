export type LogLevel = "trace" | "debug" | "info" | "warn" | "error" | "fatal" | "silent";

const LEVELS = new Map<string, LogLevel>([
  ["all", "trace"],
  ["garbage", "trace"],
  ["trace", "trace"],
  ["debug", "debug"],
  ["profile", "info"],
  ["info", "info"],
  ["warning", "warn"],
  ["warn", "warn"],
  ["error", "error"],
  ["critical", "fatal"],
  ["fatal", "fatal"],
  ["quiet", "silent"],
  ["silent", "silent"],
]);

export const LOG_LEVEL_NAMES: readonly string[] = [...LEVELS.keys()];

/** Pino's level for a name of Salt's or of its own. */
export const logLevelOf = (name: string): LogLevel | undefined => LEVELS.get(name.toLowerCase());
