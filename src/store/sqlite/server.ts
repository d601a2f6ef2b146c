import type { Database } from "bun:sqlite";
import { messageOf } from "../../observe/message.ts";
import type { Attempt, Call, Replies, Request } from "./calls.ts";
import { decode, encode } from "./encoding.ts";
import { Engine } from "./engine.ts";

function attempt<Result>(work: () => Result): Attempt<Result> {
  try {
    return { result: work() };
  } catch (error) {
    const code = String((error as { code?: string }).code);
    const message = code === "SQLITE_BUSY" ? "another process has it open" : messageOf(error);
    return { failure: { message, damaged: code.startsWith("SQLITE_CORRUPT") || code === "SQLITE_NOTADB" } };
  }
}

function invoke<Calls>(calls: Calls, [name, args]: Call<Calls>): unknown {
  return (calls[name] as (...args: unknown[]) => unknown)(...args);
}

/** The store thread's side of `calls.ts`. */
export class StoreServer {
  private database: Database | undefined;
  private engine: Engine | undefined;

  constructor(private readonly openDatabase: (path: string) => Database) {}

  handle(bytes: Uint8Array): Uint8Array {
    const request = decode<Request>(bytes);
    if (request.op === "open") return encode(this.open(request));
    return encode(request.op === "group" ? this.runGroup(request) : this.close());
  }

  private open({ options, now }: Request & { op: "open" }): Replies["open"] {
    const opened = attempt(() => {
      this.database ??= this.openDatabase(options.path);
      this.engine ??= new Engine(this.database, options, now);
      return this.engine.id;
    });
    if (opened.failure) this.close();
    return opened;
  }

  /** Reads follow the commit and do not depend on it, so an outbox drains even while the disk is full. */
  private runGroup({ now, writes, reads }: Request & { op: "group" }): Replies["group"] {
    const { engine, database } = this;
    if (!engine || !database) throw new Error("the store is not open");
    engine.ledger.now = now;
    // Losing a settlement to a power cut costs only a resend, and a part reaches the disk with its return's commit.
    const durable = writes.some(([name]) => name !== "settle" && name !== "addPart");
    const committed =
      writes.length === 0
        ? { result: { result: [], keptLocal: 0 } }
        : attempt(() => engine.commit(() => writes.map((call) => invoke(engine.writes, call)), durable));
    // On a full disk the write-ahead log cannot grow, but once copied back it can be used again from its start.
    if (committed.failure && !committed.failure.damaged) attempt(() => database.run("PRAGMA wal_checkpoint(RESTART)"));
    return { writes: committed, reads: reads.map((call) => attempt(() => invoke(engine.reads, call))) };
  }

  private close(): Replies["close"] {
    const { engine, database } = this;
    this.engine = undefined;
    this.database = undefined;
    return attempt(() => {
      engine?.ledger.finalize();
      // Without "true", the statements of an engine that failed to start would keep the file open.
      database?.close(true);
    });
  }
}
