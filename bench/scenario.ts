import type { Flags } from "./flags.ts";

export interface Report {
  /** For people. The first row is the heading. */
  table: string[][];
  /** For `--json`. */
  figures: Record<string, unknown>;
  /** What has to hold at any size and on any machine, and whether it did. */
  checks: Record<string, boolean>;
  /** The same for claims about time and memory, which are made for the full size on a quiet machine. */
  goals: Record<string, boolean>;
}

export interface Scenario<Options> {
  summary: string;
  flags: Flags<Options>;
  run(options: Options): Promise<Report>;
}

export function progress(message: string): void {
  process.stderr.write(`[${(performance.now() / 1000).toFixed(0).padStart(4)} s] ${message}\n`);
}

/** Awaits `work`, and says every few seconds how it is going. */
export async function withProgress<T>(status: () => string, work: Promise<T>): Promise<T> {
  const timer = setInterval(() => progress(status()), 5_000);
  return work.finally(() => clearInterval(timer));
}
