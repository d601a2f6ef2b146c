/**
 * Keeps the request port within its share of open files. After a change of key every minion opens a third connection
 * at once. Those for which there is no file wait in the kernel's queue, and lose neither their place nor their request.
 */
import type { Connection } from "../../../flow/connection.ts";
import type { Context } from "../../../flow/context.ts";
import type { Cancel, Listener } from "../../../io/io.ts";
import { every } from "../../../io/timing.ts";
import { messageOf } from "../../../observe/message.ts";
import { RequestConnection } from "../request-connection.ts";
import type { Seats } from "./seats.ts";

const POLL_MS = 10;
/** A connection is idle if it has been silent from one look to the next. */
const LOOK_MS = 500;
export const IDLE = "closed idle connections to stay within the limit on open files";

export class Turnstile {
  private stopPolling: Cancel | undefined;
  private lookedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly context: Context,
    private readonly seats: Seats,
    private readonly listener: Listener,
  ) {
    context.life.whenStopping(() => this.stopPolling?.());
  }

  /** Call for each new connection. */
  entered(): void {
    if (this.stopPolling || !this.crowded) return;
    this.listener.pause?.();
    this.stopPolling = every(this.context.io.clock, POLL_MS, () => this.poll());
  }

  /** A file is kept for each vacant seat, so that the publish port never has to wait. */
  private get crowded(): boolean {
    const { connections, links } = this.context;
    const { shares, vacant } = this.seats;
    const open = connections.connections.size + links.connections.size;
    return Number.isFinite(shares.connections) && open + vacant >= shares.connections;
  }

  private poll(): void {
    if (this.crowded) this.closeIdle();
    if (this.crowded) return;
    try {
      this.listener.resume?.();
      this.stopPolling?.();
      this.stopPolling = undefined;
    } catch (error) {
      this.context.warnings.add("cannot take requests again, and will keep trying", { cause: messageOf(error) });
    }
  }

  /** The oldest go first. The connection that a minion keeps is spared, since presence rests on it. */
  private closeIdle(): void {
    const { io, connections, warnings } = this.context;
    const { seats, spareSeats, passing } = this.seats.shares;
    if (io.clock.steady() < this.lookedAt + LOOK_MS) return;
    this.lookedAt = io.clock.steady();
    const idle: Connection[] = [];
    let spared = 0;
    for (const connection of connections.connections) {
      const { protocol } = connection;
      if (!(protocol instanceof RequestConnection)) continue;
      const stirred = protocol.stirred();
      const { keeper } = protocol;
      if (keeper !== undefined && spared < seats + spareSeats && this.seats.isUp(keeper)) spared++;
      else if (!stirred && idle.length < passing) idle.push(connection);
    }
    for (const connection of idle) connection.close("it was idle, and files were short");
    if (idle.length > 0) warnings.add(IDLE, { peer: idle[0]?.pipe.remote }, idle.length);
  }
}
