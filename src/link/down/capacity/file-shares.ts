/** How the limit on open files is divided. A stock minion keeps two connections, and a Brine one keeps one. */
import type { Context } from "../../../flow/context.ts";
import { openFilesLimit } from "../../../io/open-files.ts";

const REREAD_MS = 5000;

export class FileShares {
  /** Infinite where the system does not say. */
  limit = Number.POSITIVE_INFINITY;
  /** The most connections that the two ports may bring about. The rest is for files, uplinks and local commands. */
  connections = Number.POSITIVE_INFINITY;
  /** How many of those are kept for what comes and goes: sign-ins, pillar and the file server. */
  passing = 0;
  /** In stock minions. */
  seats = Number.POSITIVE_INFINITY;
  /** Seats beyond those, for `salt-call` and for minions that come straight back. They are taken from `passing`. */
  spareSeats = 0;

  /** The limit is read again and again, since `prlimit` can raise it under a running daemon. */
  static async open({ io, life }: Pick<Context, "io" | "life">): Promise<FileShares> {
    const shares = new FileShares();
    const read = async (): Promise<boolean> => {
      const limit = await openFilesLimit(io.files).catch(() => undefined);
      if (limit !== undefined) shares.divide(limit);
      return false;
    };
    await read();
    const rereading = life.pump("reading the limit on open files", read);
    if (Number.isFinite(shares.limit)) life.every(REREAD_MS, () => rereading.wake());
    return shares;
  }

  divide(limit: number): void {
    this.limit = limit;
    this.passing = Math.max(32, Math.ceil(limit * 0.08));
    this.connections = Math.max(this.passing + 2, limit - 64 - Math.ceil(limit / 100));
    this.seats = Math.floor((this.connections - this.passing) / 2);
    this.spareSeats = Math.floor(this.passing / 8);
  }
}
