import type { Database } from "bun:sqlite";
import { expand } from "../../src/wire/compact.ts";

/** A return's body from its column in a store's file, which may hold it compact, or only the handle of its parts. */
export function wholeBody(database: Database, column: Uint8Array | string): Buffer {
  if (typeof column !== "string") return expand(Buffer.from(column.buffer, column.byteOffset, column.length));
  const parts = database.query("SELECT bytes FROM parts WHERE body = ? ORDER BY at").values(column);
  return Buffer.concat(parts.flat() as Uint8Array[]);
}
