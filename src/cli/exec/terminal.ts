/** The command's two streams, and the progress bar that must keep out of their way. */
import { fstatSync } from "node:fs";
import type { Cancel, Clock } from "../../io/io.ts";
import { every } from "../../io/timing.ts";
import { printError } from "../output/printer.ts";

/** Also how long a command runs before the bar first shows. */
const REDRAW_MS = 250;
const BAR_CHARS = { min: 5, max: 30 };
const ERASE_LINE = "\r\x1b[K";

export interface Progress {
  done: number;
  total: number;
  detail: string;
}

/** A program that reads the results may be writing to the same terminal. */
function mayDraw(asked: boolean): boolean {
  if (!process.stderr.isTTY || process.env.TERM === "dumb") return false;
  const stdout = fstatSync(1);
  return asked || !(stdout.isFIFO() || stdout.isSocket());
}

export function renderBar({ done, total, detail }: Progress, columns: number): string {
  const counts = ` ${done}/${total}${detail && `, ${detail}`}`;
  const width = Math.min(Math.max(columns - counts.length - 3, BAR_CHARS.min), BAR_CHARS.max);
  const filled = total > 0 ? Math.min(width, Math.floor((width * done) / total)) : 0;
  // A line that wrapped could not be erased.
  return `[${"#".repeat(filled).padEnd(width, "-")}]${counts}`.slice(0, columns - 1);
}

export class Terminal {
  private drawn = false;
  private draining: Promise<void> | undefined;
  private stopDrawing: Cancel | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly barAsked: boolean,
  ) {}

  readonly line = (text: string): void => {
    this.erase();
    // In Bun only the result of a write tells that the reader is behind: `writableNeedDrain` stays false.
    if (process.stdout.write(`${text}\n`) || this.draining) return;
    this.draining = new Promise((resume) => {
      process.stdout.once("drain", () => {
        this.draining = undefined;
        resume();
      });
    });
  };

  readonly error = (text: string): void => {
    this.erase();
    printError(text);
  };

  /** A remark of the command's own. */
  readonly note = (text: string): void => this.error(`brine exec: ${text}`);

  /** Resolves once a slow reader has caught up. */
  async drained(): Promise<void> {
    await this.draining;
  }

  showProgress(read: () => Progress): void {
    if (!mayDraw(this.barAsked)) return;
    this.stopDrawing = every(this.clock, REDRAW_MS, () => {
      this.drawn = true;
      process.stderr.write(ERASE_LINE + renderBar(read(), process.stderr.columns || 80));
    });
  }

  endProgress(): void {
    this.stopDrawing?.();
    this.erase();
  }

  private erase(): void {
    if (this.drawn) process.stderr.write(ERASE_LINE);
    this.drawn = false;
  }
}
