/** All jobs and returns as one stream, for those who act on each. */
import { expand } from "../../wire/compact.ts";
import { jobTag } from "../../wire/events.ts";
import { compileGlobs } from "../../wire/glob.ts";
import type { LogEntry, LogPage, PageLimits } from "../store.ts";
import { type Ledger, pageEnd } from "./ledger.ts";
import { isHandle, type StoredBody } from "./parts.ts";

/** Rows that one page may look at, wanted or not, so that it never holds up a commit for long. */
const SCANNED_ROWS_MAX = 1000;

interface Head extends Pick<LogEntry, "seq" | "jid" | "minion"> {
  bytes: number;
  /** Whether its payload is still there. */
  whole: number;
}

const HEADS = `
  SELECT r.seq AS seq, jid, minion, ifnull(size, ifnull(length(body), 0)) AS bytes, typeof(body) != 'null' AS whole
    FROM returns r CROSS JOIN jobs ON jobs.seq = job WHERE r.seq > ?1
  UNION ALL
  SELECT p.seq, jid, NULL, ifnull(length(p.load), 0) + ifnull(length(body), 0), typeof(p.load) != 'null'
    FROM publishes p CROSS JOIN jobs ON jobs.seq = p.job LEFT JOIN forecasts f ON f.seq = p.seq + 1 AND f.job = p.job
    WHERE p.seq > ?1
  ORDER BY 1 LIMIT ?2`;

/** A publish's own forecast is numbered right after it. */
const PUBLISH = `SELECT load AS body, body AS forecast
  FROM publishes p LEFT JOIN forecasts f ON f.seq = p.seq + 1 AND f.job = p.job WHERE p.seq = ?`;

export function logEnd(ledger: Ledger): number {
  const sql = "SELECT max(seq) AS seq FROM (SELECT max(seq) AS seq FROM returns UNION SELECT max(seq) FROM publishes)";
  return ledger.row<{ seq: number | null }>(sql)?.seq ?? 0;
}

export function logAfter(ledger: Ledger, after: number, tags: string[], limits: PageLimits): LogPage<StoredBody> {
  const wanted = compileGlobs(tags);
  const scanned = ledger.rows<Head>(HEADS, after, SCANNED_ROWS_MAX);
  const heads = scanned.filter(({ jid, minion }) => wanted(jobTag(jid, minion)));
  const last = pageEnd(heads.slice(0, limits.items), limits);
  const isCut = last !== heads.at(-1);
  const cursor = (isCut ? last : scanned.at(-1))?.seq ?? after;
  const page = heads.filter(({ seq }) => seq <= cursor);
  const entries = page.filter(({ whole }) => whole).map((head) => entryOf(ledger, head));
  return { entries, lost: page.length - entries.length, cursor, more: isCut || scanned.length === SCANNED_ROWS_MAX };
}

function entryOf(ledger: Ledger, { seq, jid, minion }: Head): LogEntry<StoredBody> {
  const sql = minion === null ? PUBLISH : "SELECT body, NULL AS forecast FROM returns WHERE seq = ?";
  const { body, forecast } = ledger.row(sql, seq) as Pick<LogEntry<StoredBody>, "body" | "forecast">;
  return { seq, jid, minion, body: minion === null || isHandle(body) ? body : expand(body), forecast };
}

export function hasEntriesAfter(ledger: Ledger, job: number, seq: number): boolean {
  const sql = `SELECT 1 FROM returns WHERE job = ?1 AND seq > ?2
    UNION ALL SELECT 1 FROM publishes WHERE job = ?1 AND seq > ?2 LIMIT 1`;
  return ledger.row(sql, job, seq) !== undefined;
}
