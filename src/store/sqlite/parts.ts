/**
 * A large body is kept in parts, and its return's row holds only a handle. The parts are written, read and deleted a
 * few in each transaction: as one value, 50 MB held every other commit up for 0.3 s, and every read of it for 0.2 s.
 *
 * A body is loose until its return is stored, and again once its job has lost its results. Pruning deletes the loose
 * ones that are not in use, so a crash or a refusal leaves nothing behind.
 */
import type { Ledger } from "./ledger.ts";

/** The body's size, a space, and a random name. It is stored as text, where any other body is a blob. */
export type Handle = string;
export type StoredBody = Buffer | Handle;

const PARTS_PER_STEP = 16;

export const isHandle = (body: StoredBody): body is Handle => typeof body === "string";
export const bytesIn = (handle: Handle): number => Number.parseInt(handle, 10);

export class Parts {
  constructor(private readonly ledger: Ledger) {}

  add(handle: Handle, at: number, bytes: Buffer): void {
    this.ledger.run("INSERT OR IGNORE INTO large_bodies VALUES (?, NULL)", handle);
    this.ledger.run("INSERT OR IGNORE INTO parts VALUES (?, ?, ?)", handle, at, bytes);
  }

  read(handle: Handle, at: number): Buffer | undefined {
    return this.ledger.row<{ bytes: Buffer }>("SELECT bytes FROM parts WHERE body = ? AND at = ?", handle, at)?.bytes;
  }

  isWhole(handle: Handle): boolean {
    const sql = "SELECT total(length(bytes)) AS bytes FROM parts WHERE body = ?";
    return this.ledger.row<{ bytes: number }>(sql, handle)?.bytes === bytesIn(handle);
  }

  attach(handle: Handle, job: number): void {
    this.ledger.run("UPDATE large_bodies SET job = ? WHERE handle = ?", job, handle);
  }

  release(job: number): void {
    this.ledger.run("UPDATE large_bodies SET job = NULL WHERE job = ?", job);
  }

  get looseBytes(): number {
    const sql = "SELECT total(length(bytes)) AS bytes FROM large_bodies JOIN parts ON body = handle WHERE job IS NULL";
    return this.ledger.row<{ bytes: number }>(sql)?.bytes ?? 0;
  }

  /** One small step. Says whether there may be more. */
  sweep(inUse: readonly Handle[]): boolean {
    const { ledger } = this;
    const unused =
      "SELECT handle FROM large_bodies WHERE job IS NULL AND handle NOT IN (SELECT value FROM json_each(?))";
    const handle = ledger.row<{ handle: Handle }>(`${unused} LIMIT 1`, JSON.stringify(inUse))?.handle;
    if (handle === undefined) return false;
    const some = "SELECT rowid FROM parts WHERE body = ? LIMIT ?";
    const deleted = ledger.run(`DELETE FROM parts WHERE rowid IN (${some})`, handle, PARTS_PER_STEP);
    if (deleted < PARTS_PER_STEP) ledger.run("DELETE FROM large_bodies WHERE handle = ?", handle);
    return true;
  }
}
