import { Database, type SQLQueryBindings, type Statement } from "bun:sqlite";
import { pragma } from "../../../src/store/sqlite/schema.ts";
import { WRITEBACK_MS } from "./conditions.ts";
import { codedError } from "./errors.ts";
import type { Scheduler } from "./scheduler.ts";

/** The least `PRAGMA synchronous` at which SQLite syncs its write-ahead log on every commit. */
const SYNCHRONOUS_FULL = 2;

export interface StoreFaults {
  readonly full: boolean;
  /** Asked after each commit that changed something: should it report failure all the same? */
  misreports(): boolean;
}

/** An SQLite file: a database in memory while a process has it open, and its bytes in between. */
export class DatabaseFile {
  private image: Uint8Array | undefined;
  private connection: Database | undefined;
  /** What a power cut would leave, if there are commits that were not synced. */
  private fallback: { image: Uint8Array; sinceMs: number } | undefined;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly faults: StoreFaults,
  ) {}

  /** A new connection, with SQLite's default settings. */
  open(): Database {
    if (this.connection) throw codedError("SQLITE_BUSY", "database is locked");
    const database = this.load();
    const close = database.close.bind(database);
    database.close = () => {
      if (this.connection !== database) return;
      this.image = database.serialize();
      this.connection = undefined;
      close();
    };
    this.watchTransactions(database);
    this.connection = database;
    return database;
  }

  /** For looking from outside. It sees what is committed, and takes no virtual time. */
  inspect<Result>(look: (database: Database) => Result): Result {
    const database = this.connection ?? this.load();
    try {
      return look(database);
    } finally {
      if (database !== this.connection) database.close();
    }
  }

  query<Row>(sql: string, ...values: SQLQueryBindings[]): Row[] {
    return this.inspect((database) => database.query(sql).all(...values) as Row[]);
  }

  /** Call once the process that had it open has ended. */
  losePower(): void {
    this.writeBack();
    if (this.fallback) this.image = this.fallback.image;
    this.fallback = undefined;
  }

  private load(): Database {
    return this.image ? Database.deserialize(this.image) : new Database(":memory:");
  }

  private writeBack(): void {
    if (this.fallback && this.scheduler.nowMs - this.fallback.sinceMs >= WRITEBACK_MS) this.fallback = undefined;
  }

  /** Faults strike at the store's own BEGIN and COMMIT statements, so that its own error handling runs. */
  private watchTransactions(database: Database): void {
    const prepare = database.prepare.bind(database) as (...args: unknown[]) => Statement;
    const changes = (): unknown => database.query("SELECT total_changes()").values()[0]?.[0];
    let changesBefore: unknown;
    let synced = true;

    const begin = (run: () => unknown): unknown => {
      // SQLite does not let this setting change inside a transaction.
      synced = pragma(database, "synchronous") >= SYNCHRONOUS_FULL;
      this.writeBack();
      if (!synced) this.fallback ??= { image: database.serialize(), sinceMs: this.scheduler.nowMs };
      changesBefore = changes();
      return run();
    };
    const commit = (run: () => unknown): unknown => {
      if (changes() === changesBefore) return run();
      if (this.faults.full) throw codedError("SQLITE_FULL", "database or disk is full");
      const result = run();
      if (synced) this.fallback = undefined;
      if (this.faults.misreports()) throw codedError("SQLITE_IOERR", "disk I/O error");
      return result;
    };

    database.prepare = ((sql: string, ...rest: unknown[]) => {
      const statement = prepare(sql, ...rest);
      const around = sql.startsWith("BEGIN") ? begin : sql === "COMMIT" ? commit : undefined;
      if (around) {
        const run = statement.run.bind(statement);
        statement.run = (() => around(run)) as Statement["run"];
      }
      return statement;
    }) as Database["prepare"];
  }
}
