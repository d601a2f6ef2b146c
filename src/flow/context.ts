import type { Address, Io, Listener } from "../io/io.ts";
import type { Log } from "../observe/log.ts";
import { LoopLag } from "../observe/loop-lag.ts";
import { Warnings } from "../observe/warnings.ts";
import { Budget } from "./budget.ts";
import type { Connection } from "./connection.ts";
import { Handover, type Succession } from "./handover.ts";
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
  /** What passes from one program to the next in a restart in place. */
  readonly handover: Handover;
  /** Listens until the daemon begins to stop. `serve` gives each new connection its protocol. */
  listen(address: Address, serve: (connection: Connection) => void): Listener;
  readonly lag: LoopLag;
}

export function openContext(
  io: Io,
  log: Log,
  limits: { memory: number; stall_seconds: number },
  succession?: Succession,
): Context {
  const base = { io, log, warnings: new Warnings(log, io.clock), budget: new Budget(limits.memory) };
  const stallMs = limits.stall_seconds * 1000;
  const life = new Life(io.clock, base.warnings);
  const pools = {
    connections: new Pool(base, base.budget.quotas.connections, stallMs),
    links: new Pool(base, base.budget.quotas.links, stallMs),
  };
  const lag = new LoopLag(io.clock);
  life.whenStopped(() => lag.stop());
  const handover = new Handover({ ...base, life }, pools, succession);
  return { ...base, ...pools, life, lag, handover, listen: (address, serve) => handover.doors.open(address, serve) };
}

export function closeContext({ connections, links, warnings }: Context): void {
  connections.stop();
  links.stop();
  warnings.flush();
}
