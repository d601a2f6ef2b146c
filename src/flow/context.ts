import type { Address, Io } from "../io/io.ts";
import type { Log } from "../observe/log.ts";
import { Warnings } from "../observe/warnings.ts";
import { Budget } from "./budget.ts";
import type { Connection } from "./connection.ts";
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
  /** Listens until the daemon begins to stop. `serve` gives each new connection its protocol. */
  listen(address: Address, serve: (connection: Connection) => void): void;
}

export function openContext(io: Io, log: Log, limits: { memory: number; stall_seconds: number }): Context {
  const base = { io, log, warnings: new Warnings(log, io.clock), budget: new Budget(limits.memory) };
  const stallMs = limits.stall_seconds * 1000;
  const life = new Life(io.clock, base.warnings);
  const connections = new Pool(base, base.budget.quotas.connections, stallMs);
  return {
    ...base,
    life,
    connections,
    links: new Pool(base, base.budget.quotas.links, stallMs),
    listen(address, serve) {
      const listener = connections.listen(address, serve);
      life.whenStopping(() => listener.close());
    },
  };
}

export function closeContext({ connections, links, warnings }: Context): void {
  connections.stop();
  links.stop();
  warnings.flush();
}
