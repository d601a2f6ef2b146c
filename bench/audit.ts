/** Holds a master's SQLite file against what the minions were told, with none of the store's own code in between. */
import { Database } from "bun:sqlite";
import { join } from "node:path";
import { unpack } from "../src/wire/msgpack.ts";
import type { MasterHost } from "../test/support/master-host.ts";
import { wholeBody } from "../test/support/stored-body.ts";
import { outcomeOf } from "./swarm/functions.ts";
import type { Job } from "./swarm/job.ts";
import type { Ledger } from "./swarm/ledger.ts";

export interface Audit {
  acknowledged: number;
  stored: number;
  /** Acknowledged to a minion, and not in the store. */
  lost: number;
  /** Second copies, whether under the same job and minion or under ones that never met. */
  surplus: number;
  /** Stored, but not as the minion sent it. */
  altered: number;
}

interface Row {
  minion: string;
  body: Uint8Array | string | null;
}

export function isAsSent(stored: Record<string, unknown> | undefined, job: Job, minion: string): boolean {
  const sent = { ...outcomeOf(job, minion), fun: job.fun, fun_args: job.arg };
  return Object.entries(sent).every(([field, value]) => Bun.deepEquals(stored?.[field], value));
}

const isIntact = (database: Database, { minion, body }: Row, job: Job): boolean =>
  body !== null && isAsSent(unpack(wholeBody(database, body)) as Record<string, unknown>, job, minion);

function audit(database: Database, ledgers: Ledger[]): Audit {
  // The answers to this master's own questions are no job's returns. Those to a relay's must not be here at all.
  const counting = `SELECT count(*) AS count FROM returns WHERE job NOT IN
    (SELECT job FROM publishes JOIN jobs ON jobs.seq = job WHERE jid GLOB '*_probe')`;
  const stored = database.query<{ count: number }, []>(counting).get()?.count ?? 0;
  const result = { acknowledged: 0, stored, lost: 0, surplus: stored, altered: 0 };
  const returnsOf = database.query<Row, [string]>(
    "SELECT minion, body FROM returns JOIN jobs ON jobs.seq = returns.job WHERE jid = ?",
  );
  for (const jid of new Set(ledgers.flatMap((ledger) => ledger.jids))) {
    const rows = new Map(returnsOf.all(jid).map((row) => [row.minion, row]));
    for (const ledger of ledgers) {
      const job = ledger.job(jid);
      if (!job) continue;
      const acknowledged = ledger.acknowledged(jid);
      result.acknowledged += acknowledged.length;
      result.lost += acknowledged.filter((id) => !rows.has(id)).length;
      const expected = [...ledger.deliveries(jid).keys()].flatMap((id) => rows.get(id) ?? []);
      result.surplus -= expected.length;
      result.altered += expected.filter((row) => !isIntact(database, row, job)).length;
    }
  }
  return result;
}

export const storeFileOf = (master: MasterHost): string => join(master.cacheDir, "brine/store.db");

/** Kills the master first: it holds the file's lock, and what it has acknowledged must not need a clean stop. */
export async function killAndAudit(master: MasterHost, ledgers: Ledger[]): Promise<Audit> {
  master.kill("SIGKILL");
  await master.stop();
  using database = new Database(storeFileOf(master), { readwrite: true });
  return audit(database, ledgers);
}

export const auditFigures = ({ acknowledged, stored, lost, surplus, altered }: Audit) => ({
  "Returns acknowledged to minions": acknowledged,
  "Returns in the top's store": stored,
  "Returns lost": lost,
  "Returns stored twice": surplus,
  "Returns altered": altered,
});

export const auditChecks = ({ acknowledged, lost, surplus, altered }: Audit) => ({
  "Every acknowledged return is in the top's store": acknowledged > 0 && lost === 0,
  "No return is stored twice": surplus === 0,
  "Every stored return is what its minion sent": altered === 0,
});
