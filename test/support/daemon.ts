import { closeSync, openSync, readFileSync, statSync } from "node:fs";
import type { Subprocess } from "bun";
import { type Environment, signalGroup, superviseGroup } from "./process-group.ts";

const TAIL_LINES = 15;
const TAIL_LINE_LENGTH_MAX = 400;

const unstopped = new Set<Daemon>();

/** One run of a foreground daemon, in a process group of its own, with its output appended to a file. */
export class Daemon {
  /** The exit code. By then the rest of the group has been killed. */
  readonly exited: Promise<number>;
  readonly #child: Subprocess;
  readonly #logOffset: number;

  constructor(
    readonly name: string,
    argv: string[],
    readonly logPath: string,
    env?: Environment,
  ) {
    const log = openSync(logPath, "a");
    this.#logOffset = statSync(logPath).size;
    this.#child = Bun.spawn(argv, { stdio: ["ignore", log, log], env: { ...process.env, ...env }, detached: true });
    closeSync(log);
    // A daemon that was forgotten must not keep this process, and so itself, alive.
    this.#child.unref();
    this.exited = superviseGroup(this.#child);
    unstopped.add(this);
  }

  /** Also the id of its process group. */
  get pid(): number {
    return this.#child.pid;
  }

  get running(): boolean {
    return this.#child.exitCode === null && this.#child.signalCode === null;
  }

  /** What this run has logged. */
  log(): string {
    return readFileSync(this.logPath).subarray(this.#logOffset).toString();
  }

  /** Signals the whole group, so that SIGSTOP and SIGKILL reach Salt's workers too. */
  kill(signal: NodeJS.Signals): void {
    if (this.running) signalGroup(this.pid, signal);
  }

  /** Sends SIGTERM to the main process, then SIGKILL to the group if it outstays `graceMs`. */
  async stop(graceMs = 10_000): Promise<number> {
    this.#child.ref();
    if (this.running) this.#child.kill("SIGTERM");
    const timer = setTimeout(() => this.kill("SIGKILL"), graceMs);
    const code = await this.exited;
    clearTimeout(timer);
    unstopped.delete(this);
    return code;
  }

  logTail(): string {
    const state = this.running ? "running" : `ended with ${this.#child.signalCode ?? this.#child.exitCode}`;
    const lines = this.log().trimEnd().split("\n").slice(-TAIL_LINES);
    return [`--- ${this.name} (${state})`, ...lines.map((line) => line.slice(0, TAIL_LINE_LENGTH_MAX))].join("\n");
  }
}

/** The end of the log of every daemon that is running or has died unasked. */
export function logTails(): string {
  return [...unstopped].map((daemon) => daemon.logTail()).join("\n");
}

export async function killAllDaemons(): Promise<void> {
  await Promise.all([...unstopped].map((daemon) => daemon.stop(0)));
}
