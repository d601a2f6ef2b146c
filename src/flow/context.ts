import type { Io } from "../io/io.ts";
import type { Log } from "../observe/log.ts";
import { Warnings } from "../observe/warnings.ts";
import { Budget } from "./budget.ts";
import { Life } from "./life.ts";
import { Pool } from "./pool.ts";

/** What every part of a daemon is given. */
export interface Context {
  readonly io: Io;
  readonly log: Log;
  readonly warnings: Warnings;
  readonly budget: Budget;
  readonly life: Life;
  /** Minions' connections, local sockets and stock masters. */
  readonly connections: Pool;
  /** Links between Brine peers, kept apart so that strangers cannot crowd them out. */
  readonly links: Pool;
}

export function openContext(io: Io, log: Log, limits: { memory: number; stall_seconds: number }): Context {
  const base = { io, log, warnings: new Warnings(log, io.clock), budget: new Budget(limits.memory) };
  const stallMs = limits.stall_seconds * 1000;
  return {
    ...base,
    life: new Life(io.clock, base.warnings),
    connections: new Pool(base, base.budget.quotas.connections, stallMs),
    links: new Pool(base, base.budget.quotas.links, stallMs),
  };
}

export function closeContext({ connections, links, warnings }: Context): void {
  connections.stop();
  links.stop();
  warnings.flush();
}
