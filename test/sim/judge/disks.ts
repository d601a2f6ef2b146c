/** Reads each store's file, as a backup would: a minion has no socket to ask, and a master may prune before the end. */
import type { Database } from "bun:sqlite";
import { LANE_NUMBERS } from "../../../src/store/sqlite/outboxes.ts";
import { pragma } from "../../../src/store/sqlite/schema.ts";
import { wholeBody } from "../../support/stored-body.ts";
import type { Daemon } from "../daemon.ts";
import type { Evidence } from "../evidence.ts";
import { checkBody } from "./return-body.ts";

const JOBS = "SELECT seq, jid FROM jobs";
const NEW_RETURNS = "SELECT seq, job, minion, body FROM returns WHERE seq > ? AND body IS NOT NULL ORDER BY seq";
const OUTBOXES = `SELECT sum(coalesce(length(o.body), length(r.body)))
  FROM outbox o LEFT JOIN returns r ON r.seq = o.ret WHERE lane != ${LANE_NUMBERS.aside} GROUP BY upstream`;

/** What one store holds, and has held. */
export class Holdings {
  /** By its name, the jobs' rows under which each return has been stored. */
  readonly returns = new Map<string, number[]>();
  readonly prunedJids = new Set<string>();
  jobs = new Map<number, string>();
  lastSeq = 0;
  bytes = 0;
  /** For each upstream that is owed anything, apart from what it has refused. */
  outboxBytes: number[] = [];
}

export class Disks {
  private readonly holdings = new Map<string, Holdings>();

  constructor(private readonly evidence: Evidence) {}

  of(host: string): Holdings {
    return this.holdings.getOrInsertComputed(host, () => new Holdings());
  }

  holders(name: string): string[] {
    return [...this.holdings].filter(([, { returns }]) => returns.has(name)).map(([host]) => host);
  }

  read({ name, machine, role }: Daemon): Holdings {
    const { store } = role.brine;
    const hasTables = (database: Database): boolean => pragma(database, "user_version") > 0;
    if (machine.disk.find(store)) machine.database(store).inspect((file) => hasTables(file) && this.note(name, file));
    return this.of(name);
  }

  private note(host: string, database: Database): void {
    const held = this.of(host);
    const rows = <Row>(sql: string, ...values: number[]) => database.query(sql).values(...values) as Row[];
    held.bytes = (pragma(database, "page_count") - pragma(database, "freelist_count")) * pragma(database, "page_size");
    held.outboxBytes = rows<[number]>(OUTBOXES).flat();

    const jobs = new Map(rows<[number, string]>(JOBS));
    for (const [seq, jid] of held.jobs) if (!jobs.has(seq)) held.prunedJids.add(jid);
    held.jobs = jobs;

    for (const [seq, job, minion, column] of rows<[number, number, string, Uint8Array | string]>(
      NEW_RETURNS,
      held.lastSeq,
    )) {
      const body = wholeBody(database, column);
      const name = checkBody(this.evidence, { minion, body }, `the store of ${host}`);
      if (name) held.returns.getOrInsert(name, []).push(job);
      held.lastSeq = seq;
    }
  }
}
