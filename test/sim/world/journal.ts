import type { Log } from "../../../src/observe/log.ts";
import type { Scheduler } from "./scheduler.ts";

export interface Line {
  atMs: number;
  source: string;
  level: keyof Log;
  message: string;
  details: object;
}

/** Every machine's log lines, in the order written. Nothing is formatted until it is asked for. */
export class Journal {
  readonly lines: Line[] = [];

  constructor(private readonly scheduler: Scheduler) {}

  add(source: string, level: keyof Log, message: string, details: object = {}): void {
    this.lines.push({ atMs: this.scheduler.nowMs, source, level, message, details });
  }

  logFor(source: string, speaking: () => boolean = () => true): Log {
    const writer = (level: keyof Log) => (first: unknown, second?: string) => {
      if (!speaking()) return;
      if (typeof first === "string") this.add(source, level, first);
      else this.add(source, level, second ?? "", first as object);
    };
    return { debug: writer("debug"), info: writer("info"), warn: writer("warn"), error: writer("error") };
  }

  text(lastLines = Number.POSITIVE_INFINITY): string {
    return this.lines.slice(-lastLines).map(format).join("\n");
  }
}

function format({ atMs, source, level, message, details }: Line): string {
  const pairs = Object.entries(details).map(([name, value]) => ` ${name}=${show(value)}`);
  return `${(atMs / 1000).toFixed(4).padStart(10)} ${source.padEnd(12)} ${level.padEnd(5)} ${message}${pairs.join("")}`;
}

const show = (value: unknown): string =>
  value instanceof Error ? (value.stack ?? value.message) : Bun.inspect(value, { compact: true });
