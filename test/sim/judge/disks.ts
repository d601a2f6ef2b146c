/** Reads each store's file, as a backup would: a minion has no socket to ask, and a master may prune before the end. */
import { LANE_NUMBERS } from "../../../src/store/sqlite/outboxes.ts";
import type { Daemon } from "../daemon.ts";
import type { Evidence } from "../evidence.ts";
import { checkBody } from "./return-body.ts";

/** What one store has held at any time. */
class Holdings {
  /** How many rows each return has had, by its name. */
  readonly returns = new Map<string, number>();
  readonly prunedJids = new Set<string>();
  jobs = new Map<number, string>();
  lastSeq = 0;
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

  read(daemon: Daemon): void {
    const held = this.of(daemon.name);
    const jobs = new Map(
      query<{ seq: number; jid: string }>(daemon, "SELECT seq, jid FROM jobs").map(({ seq, jid }) => [seq, jid]),
    );
    for (const [seq, jid] of held.jobs) if (!jobs.has(seq)) held.prunedJids.add(jid);
    held.jobs = jobs;

    const sql = "SELECT seq, minion, body FROM returns WHERE seq > ? AND body IS NOT NULL ORDER BY seq";
    for (const { seq, minion, body } of query<{ seq: number; minion: string; body: Buffer }>(
      daemon,
      sql,
      held.lastSeq,
    )) {
      held.lastSeq = seq;
      const entry = { minion, body: Buffer.from(body.buffer, body.byteOffset, body.length) };
      const name = checkBody(this.evidence, entry, `the store of ${daemon.name}`);
      if (name) held.returns.set(name, (held.returns.get(name) ?? 0) + 1);
    }
  }
}

/** What each upstream is owed, apart from what it has refused. */
export function outboxBytes(daemon: Daemon): number[] {
  const sql = `SELECT sum(coalesce(length(o.body), length(r.body))) AS bytes
    FROM outbox o LEFT JOIN returns r ON r.seq = o.ret WHERE lane != ${LANE_NUMBERS.aside} GROUP BY upstream`;
  return query<{ bytes: number }>(daemon, sql).map(({ bytes }) => bytes);
}

export function storeBytes(daemon: Daemon): number {
  const pragma = (name: string) => query<Record<string, number>>(daemon, `PRAGMA ${name}`)[0]?.[name] ?? 0;
  return (pragma("page_count") - pragma("freelist_count")) * pragma("page_size");
}

/** A store that has no tables yet holds nothing. */
function query<Row>({ machine, role }: Daemon, sql: string, ...values: number[]): Row[] {
  if (!machine.disk.find(role.brine.store)) return [];
  const database = machine.database(role.brine.store);
  const made = database.query<{ user_version: number }>("PRAGMA user_version")[0]?.user_version;
  return made ? database.query<Row>(sql, ...values) : [];
}
