import { Database } from "bun:sqlite";
import { join } from "node:path";
import type { StoreThread } from "../../src/store/sqlite/calls.ts";
import { openSqliteStore, startStoreThread } from "../../src/store/sqlite/open.ts";
import { StoreServer } from "../../src/store/sqlite/server.ts";
import { scratchFolder } from "../support/scratch.ts";
import { Site } from "./site.ts";

export function sqliteSite(startThread: () => StoreThread = startStoreThread) {
  const folder = join(scratchFolder(), "brine");
  const path = join(folder, "store.db");
  const site = new Site((context, settings) => openSqliteStore(context, { ...settings, path }, startThread));
  return { site, folder, path };
}

/** The store's server on this thread, so that a test can reach its connection to the file. */
export class LocalThread implements StoreThread {
  calls = 0;
  private database: Database | undefined;
  private readonly server = new StoreServer((path) => {
    this.database = new Database(path);
    return this.database;
  });

  async call(request: Uint8Array): Promise<Uint8Array> {
    this.calls++;
    return this.server.handle(request);
  }

  stop(): void {}

  pragma(text: string): unknown {
    return this.database?.query(`PRAGMA ${text}`).values()[0]?.[0];
  }
}
