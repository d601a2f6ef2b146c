import pino, { type Logger } from "pino";

export type Log = Pick<Logger, "debug" | "info" | "warn" | "error"> & { level?: string };

/** What a full disk has not taken is kept up to this size, and written with the next line. */
const UNWRITTEN_BYTES_MAX = 1024 * 1024;

/** A log that cannot be written must not stop the daemon. */
function standardError(): ReturnType<typeof pino.destination> {
  const destination = pino.destination({ fd: 2, sync: true, maxLength: UNWRITTEN_BYTES_MAX });
  destination.on("error", () => {});
  // Once it is at its limit, nothing else would make it try again.
  destination.on("drop", () => destination.write(""));
  return destination;
}

/** Logs to standard error: readable on a terminal, and JSON lines anywhere else. */
export async function openLog(level: pino.LevelWithSilent): Promise<Log> {
  const options = { level, base: null, timestamp: pino.stdTimeFunctions.isoTime };
  if (!process.stderr.isTTY) {
    const formatters = { level: (label: string) => ({ level: label }) };
    return pino<never>({ ...options, formatters }, standardError());
  }
  const { default: pretty } = await import("pino-pretty");
  return pino<never>(
    options,
    pretty({ destination: standardError(), singleLine: true, translateTime: "SYS:HH:MM:ss" }),
  );
}
