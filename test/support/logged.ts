import type { Host } from "./host.ts";
import { until } from "./until.ts";

export type LogEntry = Record<string, unknown> & { level: string; msg: string };

/** What a Brine daemon has logged since its last start, with this text in the message. */
export function logged(host: Host, text = ""): LogEntry[] {
  const lines = host.log().split("\n").slice(0, -1);
  const entries = lines.filter((line) => line.startsWith("{")).map((line): LogEntry => JSON.parse(line));
  return entries.filter(({ msg }) => msg.includes(text));
}

export function untilLogged(host: Host, text: string, times = 1): Promise<LogEntry> {
  return until(`${host.id} to log "${text}" ${times} times`, () => logged(host, text)[times - 1]);
}

export const errorsOf = (host: Host): LogEntry[] => logged(host).filter(({ level }) => level === "error");

/** Warnings and errors, except those about the config. */
export const complaintsOf = (host: Host): LogEntry[] =>
  logged(host).filter(({ level, setting }) => ["warn", "error"].includes(level) && !setting);
