/**
 * Removes old jobs a little at a time. It spares a job that an outbox still owes. One that may still be delivered
 * loses only its results.
 */
import type { PruneReport, StoreOptions } from "../store.ts";
import type { Ledger } from "./ledger.ts";
import { LANE_NUMBERS, type Outboxes } from "./outboxes.ts";

const JOBS_PER_STEP = 200;
const RETURNS_PER_STEP = 1000;
/** Past this share of the store's limit, delivered jobs go before their time. */
const CROWDED = 0.75;
/** Even then a job stays this long after its last return, for its caller and to recognise a minion's retry. */
const CROWDED_KEEP_MS = 45_000;
/** Without a job cache, payloads stay just long enough for a waiting caller to fetch them. */
const UNCACHED_KEEP_MS = 3_000;

interface Candidate {
  seq: number;
  created: number;
  touched: number;
  deadline: number;
}

/** Where a walk through the jobs, oldest first, has come to. It starts over when it reaches young ones. */
interface Walk {
  after: number;
}

export class Pruner {
  private readonly removing: Walk = { after: 0 };
  private readonly stripping: Walk = { after: 0 };
  private readonly openedAt: number;
  /** The job that the last step left in part. It goes even if there is room again, or it would pass for whole. */
  private halfRemoved: number | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly outboxes: Outboxes,
    private readonly options: StoreOptions,
  ) {
    this.openedAt = ledger.now;
  }

  step(): PruneReport {
    const { ledger, options } = this;
    const report: PruneReport = { more: false, early: 0, abandoned: 0 };
    const crowded = (): boolean => ledger.measure() > CROWDED * options.bytesMax;
    const agedBefore = options.keepMs > 0 ? ledger.now - options.keepMs : 0;
    const { halfRemoved } = this;
    this.halfRemoved = undefined;
    const hurried = halfRemoved !== undefined || crowded();
    const idleBefore = hurried ? Math.max(agedBefore, ledger.now - CROWDED_KEEP_MS) : agedBefore;

    report.more = this.walk(this.removing, "TRUE", idleBefore, (job, rowsMax) => {
      const aged = job.touched < agedBefore;
      if (this.owed(job, aged && job.deadline < ledger.now) || !(aged || job.seq === halfRemoved || crowded()))
        return 0;
      if (job.deadline >= ledger.now) {
        const rows = this.stripReturns(job, rowsMax);
        if (rows > 0 && rows < rowsMax && !aged) report.early++;
        return rows;
      }
      report.abandoned += this.outboxes.abandonSetAside(job.seq);
      const rows = this.remove(job, rowsMax);
      if (rows === rowsMax) this.halfRemoved = job.seq;
      else if (!aged) report.early++;
      return rows;
    });

    // After a restart, callers need a moment to reconnect.
    if (options.keepDelivered || ledger.now - this.openedAt < UNCACHED_KEEP_MS) return report;
    const strip = (job: Candidate, rowsMax: number): number => (this.owed(job, false) ? 0 : this.strip(job, rowsMax));
    if (this.walk(this.stripping, "whole", ledger.now - UNCACHED_KEEP_MS, strip)) report.more = true;
    return report;
  }

  /** `visit` returns how many returns it changed. Returns whether the walk has further to go. */
  private walk(
    walk: Walk,
    which: string,
    idleBefore: number,
    visit: (job: Candidate, rowsMax: number) => number,
  ): boolean {
    const jobs = this.ledger.rows<Candidate>(
      `SELECT seq, created, touched, deadline FROM jobs WHERE ${which} AND seq > ? ORDER BY seq LIMIT ?`,
      walk.after,
      JOBS_PER_STEP,
    );
    const old = jobs.filter((job) => job.created < idleBefore);
    let rowsLeft = RETURNS_PER_STEP;
    for (const job of old) {
      if (job.touched < idleBefore) rowsLeft -= visit(job, rowsLeft);
      if (rowsLeft <= 0) return true;
      walk.after = job.seq;
    }
    if (old.length < JOBS_PER_STEP) walk.after = 0;
    return walk.after > 0;
  }

  private owed(job: Candidate, exceptSetAside: boolean): boolean {
    const spared = exceptSetAside ? LANE_NUMBERS.aside : -1;
    return this.ledger.row("SELECT 1 FROM outbox WHERE job = ? AND lane != ? LIMIT 1", job.seq, spared) !== undefined;
  }

  private remove({ seq }: Candidate, rowsMax: number): number {
    const { ledger } = this;
    const rows = ledger.run(
      "DELETE FROM returns WHERE seq IN (SELECT seq FROM returns WHERE job = ? LIMIT ?)",
      seq,
      rowsMax,
    );
    if (rows === rowsMax) return rows;
    for (const table of ["forecasts", "publishes", "routes"]) ledger.run(`DELETE FROM ${table} WHERE job = ?`, seq);
    ledger.run("DELETE FROM jobs WHERE seq = ?", seq);
    return rows;
  }

  /** The names stay, so that a repeat is still recognised and a late return still finds its way. */
  private strip(job: Candidate, rowsMax: number): number {
    const { ledger } = this;
    const rows = this.stripReturns(job, rowsMax);
    if (rows === rowsMax || job.deadline >= ledger.now) return rows;
    ledger.run("UPDATE publishes SET load = NULL WHERE job = ?", job.seq);
    ledger.run("UPDATE jobs SET load = NULL, whole = 0 WHERE seq = ?", job.seq);
    return rows;
  }

  private stripReturns({ seq }: Candidate, rowsMax: number): number {
    return this.ledger.run(
      "UPDATE returns SET body = NULL WHERE seq IN (SELECT seq FROM returns WHERE job = ? AND body IS NOT NULL LIMIT ?)",
      seq,
      rowsMax,
    );
  }
}
