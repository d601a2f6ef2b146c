import type { Address, Cancel, Io, Pipe } from "../io/io.ts";
import { every, within } from "../io/timing.ts";
import type { Log } from "../observe/log.ts";
import { messageOf } from "../observe/message.ts";
import type { Warnings } from "../observe/warnings.ts";
import { PeerError } from "../wire/peer-error.ts";
import type { Quota } from "./budget.ts";
import { Connection, type ConnectionOwner } from "./connection.ts";

const CHECKS_PER_STALL = 4;
const CONNECT_MS_MAX = 10_000;
const STOPPING = "the daemon is stopping";

export const placeOf = (address: Address): string =>
  "path" in address ? address.path : `${address.host}:${address.port}`;

/** Connections that share a quota. It closes those that stall, and the largest when the quota is spent. */
export class Pool implements ConnectionOwner {
  readonly connections = new Set<Connection>();
  private readonly stopChecking: Cancel;
  private readonly attempts = new Set<PromiseWithResolvers<Connection>>();
  private stopped = false;

  constructor(
    private readonly context: { io: Pick<Io, "clock" | "network">; log: Log; warnings: Warnings },
    readonly quota: Quota,
    stallMs: number,
  ) {
    this.stopChecking = every(context.io.clock, stallMs / CHECKS_PER_STALL, () => {
      for (const connection of this.connections) {
        const cause = connection.checkProgress(CHECKS_PER_STALL);
        if (cause) this.cut(connection, "closed stalled connections", cause);
      }
    });
  }

  /** Resolves with the protocol that `speak` gave the connection. */
  async connect<Speaker>(address: Address, speak: (connection: Connection) => Speaker): Promise<Speaker> {
    const { clock, network } = this.context.io;
    if (this.stopped) throw new Error(STOPPING);
    let speaker: Speaker | undefined;
    const connecting = network.connect(address, (pipe) =>
      this.attach(pipe, (connection) => {
        speaker = speak(connection);
      }),
    );
    const attempt = Promise.withResolvers<Connection>();
    connecting.then(attempt.resolve, attempt.reject);
    this.attempts.add(attempt);
    const connection = await within(clock, CONNECT_MS_MAX, "connection", attempt.promise)
      .catch((error) => {
        connecting.then((late) => late.close("it came too late")).catch(() => {});
        throw error;
      })
      .finally(() => this.attempts.delete(attempt));
    if (speaker === undefined && !connection.open) throw new Error(connection.closeReason);
    return speaker as Speaker;
  }

  attach(pipe: Pipe, speak: (connection: Connection) => void): Connection {
    const connection = new Connection(pipe, this);
    this.connections.add(connection);
    try {
      if (this.stopped) connection.close(STOPPING);
      else speak(connection);
    } catch (error) {
      connection.fail(error);
    }
    return connection;
  }

  /** Moves a connection here, with the bytes that it holds. */
  adopt(connection: Connection): void {
    if (this.stopped) connection.close(STOPPING);
    // A closed connection has given its bytes back, and would never leave.
    if (!connection.open) return;
    connection.owner.released(connection);
    connection.owner = this;
    this.connections.add(connection);
    this.held(connection.heldBytes);
  }

  stop(): void {
    this.stopped = true;
    this.stopChecking();
    for (const { reject } of this.attempts) reject(new Error(STOPPING));
    for (const connection of this.connections) connection.close(STOPPING);
  }

  held(change: number): void {
    if (change < 0) this.quota.give(-change);
    else this.quota.take(change);
    while (change > 0 && this.quota.full) {
      const largest = this.connections.values().reduce((a, b) => (b.heldBytes > a.heldBytes ? b : a));
      const cause = `it held ${largest.heldBytes} bytes when the "${this.quota.name}" queue was full`;
      this.cut(largest, "closed connections to stay within brine.memory", cause);
    }
  }

  failed(connection: Connection, error: unknown): void {
    if (error instanceof PeerError) {
      this.cut(connection, "closed connections that sent bad input", error.message);
      return;
    }
    this.context.log.error({ err: error, peer: connection.pipe.remote }, "closed a connection after a fault in Brine");
    connection.close(messageOf(error));
  }

  released(connection: Connection): void {
    this.connections.delete(connection);
    this.quota.give(connection.heldBytes);
  }

  private cut(connection: Connection, message: string, cause: string): void {
    this.context.warnings.add(message, { peer: connection.pipe.remote, cause });
    connection.close(cause);
  }
}
