/**
 * Makes room a little at a time, and spares whatever an outbox still owes. Where it can, it strips a job of its
 * payloads and keeps the names, so that a repeat is still recognised and a late return still finds its way.
 */
import type { PruneReport, StoreOptions } from "../store.ts";
import { hasEntriesAfter } from "./job-log.ts";
import type { Ledger } from "./ledger.ts";
import { LANE_NUMBERS, type Outboxes } from "./outboxes.ts";
import type { Handle, Parts } from "./parts.ts";

const JOBS_PER_STEP = 200;
const RETURNS_PER_STEP = 1000;
/** Past these shares of the store's limit, delivered jobs are stripped, and then removed, before their time. */
const CROWDED = { strip: 0.75, remove: 0.8 };
/** Even then a job stays this long after its last return, for its caller. */
const CROWDED_KEEP_MS = 45_000;
/** Without a job cache, payloads stay just long enough for a waiting caller to fetch them. */
const UNCACHED_KEEP_MS = 3_000;
/** Less than this is drift, and not worth rewriting every job for. */
const CLOCK_STEP_MS_MIN = 1000;

interface Candidate {
  seq: number;
  created: number;
  touched: number;
  deadline: number;
  whole: number;
}

/** Where a walk through the jobs, oldest first, has come to. It starts over when it reaches young ones. */
interface Walk {
  after: number;
  /** The job that the last step left in part. It is finished even if there is room again, or it would pass for whole. */
  halfDone?: number | undefined;
}

export class Pruner {
  private readonly removing: Walk = { after: 0 };
  private readonly stripping: Walk = { after: 0 };
  private readonly openedAt: number;
  /** The cursor of the follower of the log that is furthest behind. */
  private sparedAfter: number | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly outboxes: Outboxes,
    private readonly parts: Parts,
    private readonly options: StoreOptions,
  ) {
    this.openedAt = ledger.now;
  }

  /** If the clock was set back since the last run, jobs would neither age nor expire until it had caught up. */
  followClockBack(): void {
    const { ledger } = this;
    const aheadMs =
      (ledger.row<{ latest: number | null }>("SELECT max(touched) AS latest FROM jobs")?.latest ?? 0) - ledger.now;
    if (aheadMs < CLOCK_STEP_MS_MIN) return;
    ledger.run("UPDATE jobs SET created = created - ?1, touched = touched - ?1, deadline = deadline - ?1", aheadMs);
    ledger.run("UPDATE publishes SET deadline = deadline - ?", aheadMs);
  }

  step(inUse: readonly Handle[], sparedAfter: number | undefined): PruneReport {
    this.sparedAfter = sparedAfter;
    const report: PruneReport = { more: false, early: 0, abandoned: 0 };
    const moreToStrip = this.stripSome(report);
    const moreToRemove = this.removeSome(report, !moreToStrip);
    report.more = this.parts.sweep(inUse) || moreToRemove || moreToStrip;
    return report;
  }

  private stripSome(report: PruneReport): boolean {
    const { ledger, options, agedBefore } = this;
    const { halfDone } = this.stripping;
    // After a restart, callers need a moment to reconnect.
    const uncached = !options.keepDelivered && ledger.now - this.openedAt >= UNCACHED_KEEP_MS;
    const hurried = halfDone !== undefined || this.isPast(CROWDED.strip);
    const keepMs = uncached ? UNCACHED_KEEP_MS : hurried ? CROWDED_KEEP_MS : Number.POSITIVE_INFINITY;

    return this.walk(this.stripping, "whole", Math.max(agedBefore, ledger.now - keepMs), (job, rowsMax) => {
      const due = uncached || job.touched < agedBefore;
      // One that has aged out is about to be removed, unless it may still be delivered.
      if (job.touched < agedBefore && job.deadline < ledger.now) return 0;
      if (!(due || job.seq === halfDone || this.isPast(CROWDED.strip)) || this.owed(job, false)) return 0;
      if (job.seq !== halfDone && this.unseen(job) && !this.isPast(CROWDED.strip)) return 0;
      const rows = this.strip(job, rowsMax);
      if (!due && rows < rowsMax && (rows > 0 || job.seq === halfDone)) report.early++;
      return rows;
    });
  }

  private removeSome(report: PruneReport, mayHurry: boolean): boolean {
    const { ledger, agedBefore } = this;
    const { halfDone } = this.removing;
    const crowded = (): boolean => mayHurry && this.isPast(CROWDED.remove);
    const idleBefore = Math.max(agedBefore, halfDone !== undefined || crowded() ? ledger.now - CROWDED_KEEP_MS : 0);

    return this.walk(this.removing, "TRUE", idleBefore, (job, rowsMax) => {
      const aged = job.touched < agedBefore;
      if (job.deadline >= ledger.now || !(aged || job.seq === halfDone || crowded()) || this.owed(job, aged)) return 0;
      if (job.seq !== halfDone && this.unseen(job) && !crowded()) return 0;
      report.abandoned += this.outboxes.abandonSetAside(job.seq);
      const rows = this.remove(job, rowsMax);
      if (!aged && rows < rowsMax && job.whole) report.early++;
      return rows;
    });
  }

  private get agedBefore(): number {
    return this.options.keepMs > 0 ? this.ledger.now - this.options.keepMs : 0;
  }

  /** Parts that are still to be swept must not cost further jobs their results. */
  private isPast(share: number): boolean {
    const excess = this.ledger.measure() - share * this.options.bytesMax;
    return excess > 0 && excess > this.parts.looseBytes;
  }

  /** `visit` returns how many returns it changed. Returns whether the walk has further to go. */
  private walk(
    walk: Walk,
    which: string,
    idleBefore: number,
    visit: (job: Candidate, rowsMax: number) => number,
  ): boolean {
    const jobs = this.ledger.rows<Candidate>(
      `SELECT seq, created, touched, deadline, whole FROM jobs WHERE ${which} AND seq > ? ORDER BY seq LIMIT ?`,
      walk.after,
      JOBS_PER_STEP,
    );
    const old = jobs.filter((job) => job.created < idleBefore);
    let rowsLeft = RETURNS_PER_STEP;
    walk.halfDone = undefined;
    for (const job of old) {
      if (job.touched < idleBefore) rowsLeft -= visit(job, rowsLeft);
      if (rowsLeft <= 0) {
        walk.halfDone = job.seq;
        return true;
      }
      walk.after = job.seq;
    }
    if (old.length < JOBS_PER_STEP) walk.after = 0;
    return walk.after > 0;
  }

  private owed(job: Candidate, exceptSetAside: boolean): boolean {
    const spared = exceptSetAside ? LANE_NUMBERS.aside : -1;
    return this.ledger.row("SELECT 1 FROM outbox WHERE job = ? AND lane != ? LIMIT 1", job.seq, spared) !== undefined;
  }

  private unseen({ seq }: Candidate): boolean {
    return this.sparedAfter !== undefined && hasEntriesAfter(this.ledger, seq, this.sparedAfter);
  }

  private remove({ seq }: Candidate, rowsMax: number): number {
    const { ledger } = this;
    const rows = ledger.run(
      "DELETE FROM returns WHERE seq IN (SELECT seq FROM returns WHERE job = ? LIMIT ?)",
      seq,
      rowsMax,
    );
    if (rows === rowsMax) return rows;
    this.parts.release(seq);
    for (const table of ["forecasts", "publishes", "routes"]) ledger.run(`DELETE FROM ${table} WHERE job = ?`, seq);
    ledger.run("DELETE FROM jobs WHERE seq = ?", seq);
    return rows;
  }

  /** A job that may still be delivered keeps its publish. */
  private strip(job: Candidate, rowsMax: number): number {
    const { ledger } = this;
    // A row that is only made shorter frees no page.
    const names = ledger.rows<{ seq: number; minion: string }>(
      `DELETE FROM returns WHERE seq IN (SELECT seq FROM returns WHERE job = ? AND body IS NOT NULL LIMIT ?)
       RETURNING seq, minion`,
      job.seq,
      rowsMax,
    );
    for (const { seq, minion } of names)
      ledger.run("INSERT INTO returns VALUES (?, ?, ?, NULL, NULL)", seq, job.seq, minion);
    if (names.length === rowsMax) return names.length;
    this.parts.release(job.seq);
    if (job.deadline >= ledger.now) return names.length;
    ledger.run("UPDATE publishes SET load = NULL, plan = NULL WHERE job = ?", job.seq);
    ledger.run("UPDATE jobs SET load = NULL, whole = 0 WHERE seq = ?", job.seq);
    return names.length;
  }
}
