import pino, { type Logger } from "pino";

export type Log = Pick<Logger, "debug" | "info" | "warn" | "error">;

/** Logs to standard error: readable on a terminal, and JSON lines anywhere else. */
export async function openLog(level: pino.LevelWithSilent): Promise<Log> {
  const options = { level, base: null, timestamp: pino.stdTimeFunctions.isoTime };
  if (!process.stderr.isTTY) {
    const formatters = { level: (label: string) => ({ level: label }) };
    return pino<never>({ ...options, formatters }, pino.destination({ fd: 2, sync: true }));
  }
  const { default: pretty } = await import("pino-pretty");
  return pino<never>(options, pretty({ destination: 2, sync: true, singleLine: true, translateTime: "SYS:HH:MM:ss" }));
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
