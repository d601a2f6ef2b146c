import { expand } from "../../wire/compact.ts";
import type { PageLimits, Progress, Publish, StoredJob, StoredReturn } from "../store.ts";
import { type Ledger, pageEnd } from "./ledger.ts";
import { LANE_NUMBERS } from "./outboxes.ts";
import { isHandle, type StoredBody } from "./parts.ts";

/** Rows of any job that one page may look at, so that following a job never holds up a commit for long. */
const SCANNED_ROWS_MAX = 10_000;

/** A peer that was long away must not cost a walk through every job that has expired since. */
function beforeFirstAlive(ledger: Ledger, aliveAt: number): number {
  const sql = "SELECT min(+seq) - 1 AS seq FROM publishes INDEXED BY publishes_by_deadline WHERE deadline > ?";
  return ledger.row<{ seq: number | null }>(sql, aliveAt)?.seq ?? ledger.lastSeq;
}

export function publishesAfter(
  ledger: Ledger,
  after: number,
  aliveAt: number,
  limits: PageLimits,
  planned: number[] = [],
): Publish[] {
  const isOmitted = "p.seq IN (SELECT value FROM json_each(?))";
  const omitted = JSON.stringify(planned);
  const seq = aliveAt > 0 ? Math.max(after, beforeFirstAlive(ledger, aliveAt)) : after;
  const alive = "p.seq > ? AND +p.deadline > ? AND p.load IS NOT NULL";
  const sizes = ledger.sizes<{ seq: number; bytes: number }>(
    `SELECT seq, length(load) + iif(${isOmitted}, 0, ifnull(length(plan), 0)) AS bytes
     FROM publishes p WHERE ${alive} ORDER BY seq LIMIT ?`,
    limits,
    omitted,
    seq,
    aliveAt,
  );
  const last = pageEnd(sizes, limits);
  if (!last) return [];
  return ledger.rows<Publish>(
    `SELECT p.seq, jid, p.load, p.deadline, iif(${isOmitted}, NULL, plan) AS plan FROM publishes p JOIN jobs ON jobs.seq = job
     WHERE ${alive} AND p.seq <= ? ORDER BY p.seq`,
    omitted,
    seq,
    aliveAt,
    last.seq,
  );
}

const expanded = ({ minion, body }: StoredReturn<StoredBody>): StoredReturn<StoredBody> => ({
  minion,
  body: isHandle(body) ? body : expand(body),
});

export function follow(
  ledger: Ledger,
  jid: string,
  cursor: number,
  limits: PageLimits,
): Progress<StoredBody> | undefined {
  const job = ledger.row<{ seq: number }>("SELECT seq FROM jobs WHERE jid = ?", jid)?.seq;
  if (job === undefined) return undefined;
  const after = Math.max(cursor, job);
  const horizon = ledger.row<{ seq: number }>(
    "SELECT seq FROM returns WHERE seq > ? ORDER BY seq LIMIT 1 OFFSET ?",
    after,
    SCANNED_ROWS_MAX,
  );
  // The "+" keeps SQLite on the log. The job's index would make each page cost as much as the whole job.
  const mine = "FROM returns WHERE seq > ? AND seq <= ? AND +job = ? AND body IS NOT NULL ORDER BY seq";
  const sizes = ledger.sizes<{ seq: number; bytes: number }>(
    `SELECT seq, ifnull(size, length(body)) AS bytes ${mine} LIMIT ?`,
    limits,
    after,
    horizon?.seq ?? ledger.lastSeq,
    job,
  );
  const last = pageEnd(sizes, limits);
  const cut = last !== sizes.at(-1) || sizes.length === limits.items ? last : horizon;
  const through = cut?.seq ?? ledger.lastSeq;
  const forecasts = ledger.rows<{ body: Buffer }>(
    "SELECT body FROM forecasts WHERE job = ? AND seq > ? AND seq <= ? ORDER BY seq",
    job,
    after,
    through,
  );
  return {
    returns: ledger.rows<StoredReturn<StoredBody>>(`SELECT minion, body ${mine}`, after, through, job).map(expanded),
    forecasts: forecasts.map(({ body }) => body),
    cursor: through,
    more: cut !== undefined,
  };
}

export function returnsOf(
  ledger: Ledger,
  jid: string,
  afterMinion: string,
  limits: PageLimits,
): StoredReturn<StoredBody>[] {
  const mine = "FROM returns WHERE job = (SELECT seq FROM jobs WHERE jid = ?) AND body IS NOT NULL AND minion > ?";
  const sizes = ledger.sizes<{ minion: string; bytes: number }>(
    `SELECT minion, ifnull(size, length(body)) AS bytes ${mine} ORDER BY minion LIMIT ?`,
    limits,
    jid,
    afterMinion,
  );
  const last = pageEnd(sizes, limits)?.minion ?? afterMinion;
  const sql = `SELECT minion, body ${mine} AND minion <= ? ORDER BY minion`;
  return ledger.rows<StoredReturn<StoredBody>>(sql, jid, afterMinion, last).map(expanded);
}

export function forecastsOf(ledger: Ledger, jid: string): Buffer[] {
  const sql = "SELECT body FROM forecasts WHERE job = (SELECT seq FROM jobs WHERE jid = ?) ORDER BY seq";
  return ledger.rows<{ body: Buffer }>(sql, jid).map(({ body }) => body);
}

export function unreturned(ledger: Ledger, jid: string, minions: string[]): string[] {
  const sql = `SELECT value FROM json_each(?2) WHERE NOT EXISTS
    (SELECT 1 FROM returns WHERE job = (SELECT seq FROM jobs WHERE jid = ?1) AND minion = value)`;
  return ledger.rows<{ value: string }>(sql, jid, JSON.stringify(minions)).map(({ value }) => value);
}

const STORED_JOBS = `SELECT seq, jid, load,
  EXISTS (SELECT 1 FROM routes WHERE job = jobs.seq AND asked) AS asked,
  EXISTS (SELECT 1 FROM returns WHERE job = jobs.seq) AS answered FROM jobs`;

export function jobNamed(ledger: Ledger, jid: string): StoredJob | undefined {
  return ledger.row(`${STORED_JOBS} WHERE jid = ?`, jid);
}

export function jobsBefore(ledger: Ledger, seq: number, limits: PageLimits): StoredJob[] {
  const sizes = ledger.sizes<{ seq: number; bytes: number }>(
    "SELECT seq, ifnull(length(load), 0) AS bytes FROM jobs WHERE seq < ? ORDER BY seq DESC LIMIT ?",
    limits,
    seq,
  );
  const last = pageEnd(sizes, limits)?.seq ?? seq;
  return ledger.rows(`${STORED_JOBS} WHERE seq < ? AND seq >= ? ORDER BY seq DESC`, seq, last);
}

export function jobLoad(ledger: Ledger, jid: string, target: string | undefined): Buffer | undefined {
  const sql = `SELECT ifnull((SELECT load FROM publishes WHERE job = jobs.seq AND target = ?), load) AS load
    FROM jobs WHERE jid = ?`;
  return ledger.row<{ load: Buffer | null }>(sql, target ?? null, jid)?.load ?? undefined;
}

export function owes(ledger: Ledger, jid: string): boolean {
  const sql = "SELECT 1 FROM outbox WHERE job = (SELECT seq FROM jobs WHERE jid = ?) AND lane != ? LIMIT 1";
  return ledger.row(sql, jid, LANE_NUMBERS.aside) !== undefined;
}
