import type { Database, SQLQueryBindings, Statement } from "bun:sqlite";
import type { Numbered, PageLimits } from "../store.ts";
import { pragma } from "./schema.ts";

const SEQ_CURSOR = "log";
const FIRST_SIZES = 16;

/** What the tables share: the connection, the transaction's time, the log's counter and named cursors. */
export class Ledger {
  now = 0;
  /** The pages in use when the transaction began, and the payloads that it has added. */
  bytes = 0;
  lastSeq: number;
  private durable = true;
  private readonly pageBytes: number;
  /** Bun's own cache holds too few statements. */
  private readonly statements = new Map<string, Statement>();
  /** Cursors that this transaction has moved. Each is written once, at the end. */
  private readonly moved = new Map<string, number>();

  constructor(
    private readonly database: Database,
    now: number,
  ) {
    this.pageBytes = pragma(database, "page_size");
    // Starting from the clock keeps a store that was rolled back with its machine from reusing numbers that
    // peers have seen, and would discard as duplicates. Minions' publish serials rise for the same reason.
    this.lastSeq = Math.max(this.cursor(SEQ_CURSOR) ?? 0, Math.floor(now * 1000));
  }

  run(sql: string, ...values: SQLQueryBindings[]): number {
    return this.statement(sql).run(...values).changes;
  }

  row<Row>(sql: string, ...values: SQLQueryBindings[]): Row | undefined {
    return (this.statement(sql).get(...values) as Row | null) ?? undefined;
  }

  rows<Row>(sql: string, ...values: SQLQueryBindings[]): Row[] {
    return this.statement(sql).all(...values) as Row[];
  }

  /**
   * The sizes of a page's rows, and of at least one more if there is one. `sql` ends in "LIMIT ?". It first tries a few,
   * since reading a thousand sizes for a page of ten large rows was a third of the thread's work.
   */
  sizes<Row extends { bytes: number }>(sql: string, limits: PageLimits, ...values: SQLQueryBindings[]): Row[] {
    for (let count = Math.min(FIRST_SIZES, limits.items); ; ) {
      const rows = this.rows<Row>(sql, ...values, count);
      const bytes = rows.reduce((sum, row) => sum + row.bytes, 0);
      if (rows.length < count || count === limits.items || pageEnd(rows, limits) !== rows.at(-1)) return rows;
      count = Math.min(limits.items, FIRST_SIZES + Math.ceil(count * Math.max(1, (1.1 * limits.bytes) / bytes)));
    }
  }

  /** Commits, or throws and leaves the tables as they were. */
  transaction<Result>(work: () => Result, durable = true): Result {
    const seqBefore = this.lastSeq;
    if (durable !== this.durable) this.database.run(`PRAGMA synchronous = ${durable ? "FULL" : "NORMAL"}`);
    this.durable = durable;
    try {
      this.run("BEGIN");
      this.measure();
      const result = work();
      if (this.lastSeq > seqBefore) this.advance(SEQ_CURSOR, this.lastSeq);
      for (const [name, seq] of this.moved) this.run("INSERT OR REPLACE INTO cursors VALUES (?, ?)", name, seq);
      this.run("COMMIT");
      return result;
    } finally {
      this.moved.clear();
      if (this.database.inTransaction) this.run("ROLLBACK");
    }
  }

  measure(): number {
    this.bytes = (pragma(this.database, "page_count") - pragma(this.database, "freelist_count")) * this.pageBytes;
    return this.bytes;
  }

  nextSeq(): number {
    return ++this.lastSeq;
  }

  cursor(name: string): number | undefined {
    return this.moved.get(name) ?? this.row<{ seq: number }>("SELECT seq FROM cursors WHERE name = ?", name)?.seq;
  }

  advance(name: string, seq: number): void {
    if (seq > (this.cursor(name) ?? -1)) this.moved.set(name, seq);
  }

  seen({ position }: Numbered): boolean {
    return position !== undefined && position.seq <= (this.cursor(position.cursor) ?? -1);
  }

  pass({ position }: Numbered): void {
    if (position) this.advance(position.cursor, position.seq);
  }

  finalize(): void {
    for (const statement of this.statements.values()) statement.finalize();
  }

  private statement(sql: string): Statement {
    return this.statements.getOrInsertComputed(sql, () => this.database.prepare(sql));
  }
}

/** The last row that fits a page. Sizes are read first, so that no payload is loaded and then left out. */
export function pageEnd<Row extends { bytes: number }>(rows: Row[], limits: PageLimits): Row | undefined {
  let bytes = 0;
  for (const row of rows) {
    bytes += row.bytes;
    if (bytes >= limits.bytes) return row;
  }
  return rows.at(-1);
}
