/** Adds jobs and what comes back for them, and queues each for the upstreams that it is owed to. */
import { expandedSize } from "../../wire/compact.ts";
import type { NewForecast, NewPublish, NewReturn, Numbered, PublishOutcome, ReturnOutcome } from "../store.ts";
import type { EngineOutcome } from "./calls.ts";
import type { Ledger } from "./ledger.ts";
import type { Outboxes } from "./outboxes.ts";
import { bytesIn, isHandle, type Parts, type StoredBody } from "./parts.ts";

/** A stock minion tries a return that has no jid three times, a minute apart. */
const RETRY_WINDOW_MS = 200_000;

interface Job {
  seq: number;
  upstreams: number[];
  /** Those of them that sent the job. */
  askers: number[];
  /** Whether its row already says that it is in use. */
  fresh: boolean;
}

export class JobWrites {
  /** The jobs that this transaction has looked up, by jid. */
  private readonly found = new Map<string, Job>();
  /** Jobs that began here or below and were kept from an upstream whose outbox is nearly full. */
  keptLocal = 0;

  constructor(
    private readonly ledger: Ledger,
    private readonly outboxes: Outboxes,
    private readonly parts: Parts,
  ) {}

  /** Call at the start of a transaction, and whenever jobs or routes are changed elsewhere. */
  forget(): void {
    this.found.clear();
  }

  addPublish(publish: NewPublish): PublishOutcome {
    const { ledger, outboxes } = this;
    const upstream = publish.upstream === undefined ? undefined : outboxes.idOf(publish.upstream);
    const known = ledger.row<{ jid: string }>("SELECT jid FROM jobs WHERE identity = ?", publish.identity)?.jid;
    // A position that was passed without leaving a job was refused, and a repeated call must say so again.
    if (ledger.seen(publish)) return known === undefined ? { outcome: "full" } : { outcome: "repeat", jid: known };
    ledger.pass(publish);
    if (known === undefined && !outboxes.admits("jobs", upstream)) return { outcome: "full" };

    const taken = ledger.row("SELECT 1 FROM jobs WHERE jid = ? AND identity IS NOT NULL", publish.jid);
    const jid = known ?? (taken ? publish.alias : publish.jid);
    const unasked = upstream === undefined && !publish.local;
    const job = this.find(jid) ?? this.create(jid, publish.identity, publish.load, unasked);
    this.touch(job);
    this.supplyLoad(job, publish.load);
    ledger.bytes += 2 * publish.load.length;
    const deadline = Math.ceil(publish.deadline);
    ledger.run(
      "UPDATE jobs SET identity = ?, deadline = max(deadline, ?) WHERE seq = ?",
      publish.identity,
      deadline,
      job.seq,
    );
    if (upstream !== undefined) this.routeAsked(job, upstream, publish.jid);

    const place = [ledger.nextSeq(), job.seq, publish.target];
    const sql = "INSERT OR IGNORE INTO publishes VALUES (?, ?, ?, ?, ?, ?)";
    if (ledger.run(sql, ...place, deadline, publish.load, publish.plan ?? null) === 0)
      return { outcome: "repeat", jid };
    if (publish.forecast) this.insertForecast(job, publish.forecast);
    return { outcome: "new", jid };
  }

  addReturns(returns: NewReturn<StoredBody>[]): EngineOutcome[] {
    return this.addInOrder(returns, (entry) => this.addReturn(entry));
  }

  addForecasts(forecasts: NewForecast[]): ReturnOutcome[] {
    return this.addInOrder(forecasts, (forecast) => {
      const job = this.find(forecast.jid);
      if (!job || this.ledger.seen(forecast)) return "duplicate";
      if (!this.outboxes.admits("returns")) return "full";
      this.touch(job);
      return this.insertForecast(job, forecast.body) ? "stored" : "duplicate";
    });
  }

  private addInOrder<Entry extends Numbered, Outcome extends EngineOutcome>(
    entries: Entry[],
    add: (entry: Entry) => Outcome,
  ): (Outcome | "full")[] {
    let full = false;
    return entries.map((entry) => {
      const outcome = full ? "full" : add(entry);
      if (outcome === "full") full = true;
      else if (outcome !== "wanted") this.ledger.pass(entry);
      return outcome;
    });
  }

  private addReturn(entry: NewReturn<StoredBody>): EngineOutcome {
    const { ledger, outboxes } = this;
    const { jid, minion, body, identity } = entry;
    const known = this.find(jid);
    // While its job is here the rows decide, since a position also moves past what was refused.
    if (!known && ledger.seen(entry)) return "duplicate";
    const since = ledger.now - RETRY_WINDOW_MS;
    if (identity && ledger.row("SELECT 1 FROM jobs WHERE identity = ? AND created > ?", identity, since)) {
      return "duplicate";
    }

    // A job that is neither known nor described may be one that an upstream sent, and that was pruned as it ran.
    const owedTo = known?.upstreams ?? (entry.load ? [] : outboxes.configured());
    const isLarge = isHandle(body);
    const lacksParts = isLarge && !this.parts.isWhole(body);
    const admitted = outboxes.admitsReturn(owedTo, isLarge && !lacksParts ? bytesIn(body) : 0);
    if (!admitted || lacksParts) {
      const stored = known && ledger.row("SELECT 1 FROM returns WHERE job = ? AND minion = ?", known.seq, minion);
      return stored ? "duplicate" : admitted ? "wanted" : "full";
    }
    const job = known ?? this.create(jid, identity ?? null, entry.load ?? null, entry.load !== undefined);
    if (!known) for (const upstream of owedTo) this.route(job, upstream, jid);
    const seq = ledger.nextSeq();
    const size = isLarge ? bytesIn(body) : expandedSize(body);
    const sql = "INSERT OR IGNORE INTO returns VALUES (?, ?, ?, ?, ?)";
    if (ledger.run(sql, seq, job.seq, minion, body, size === body.length ? null : size) === 0) return "duplicate";
    if (isLarge) this.parts.attach(body, job.seq);
    else ledger.bytes += body.length;
    this.touch(job);
    if (known && entry.load) this.supplyLoad(job, entry.load);
    for (const upstream of job.upstreams) outboxes.addReturn(upstream, job, seq, isLarge ? size : body.length);
    return "stored";
  }

  private find(jid: string): Job | undefined {
    const { ledger } = this;
    const cached = this.found.get(jid);
    if (cached) return cached;
    const row = ledger.row<{ seq: number; touched: number; whole: number }>(
      "SELECT seq, touched, whole FROM jobs WHERE jid = ?",
      jid,
    );
    if (!row) return undefined;
    // Pruning needs only seconds, and an unchanged row is one page less to write.
    const fresh = row.whole === 1 && row.touched >= ledger.now - 1000;
    const sql = "SELECT upstream, asked FROM routes WHERE job = ?";
    const routes = ledger.rows<{ upstream: number; asked: number }>(sql, row.seq);
    const askers = routes.flatMap(({ upstream, asked }) => (asked ? [upstream] : []));
    const job = { seq: row.seq, upstreams: routes.map(({ upstream }) => upstream), askers, fresh };
    this.found.set(jid, job);
    return job;
  }

  /** Puts off pruning. What is refused must not, or a peer's retries would keep a full store full. */
  private touch(job: Job): void {
    if (!job.fresh) this.ledger.run("UPDATE jobs SET touched = ?, whole = 1 WHERE seq = ?", this.ledger.now, job.seq);
    job.fresh = true;
  }

  /** A job that was first known from a return may have no record yet. */
  private supplyLoad(job: Job, load: Buffer): void {
    this.ledger.run("UPDATE jobs SET load = ? WHERE seq = ? AND load IS NULL", load, job.seq);
  }

  /** A job that no upstream sent is reported to all that have room. */
  private create(jid: string, identity: string | null, load: Buffer | null, unasked: boolean): Job {
    const { ledger, outboxes } = this;
    const job: Job = { seq: ledger.nextSeq(), upstreams: [], askers: [], fresh: true };
    ledger.run(
      "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, 0, 1, ?)",
      job.seq,
      jid,
      identity,
      ledger.now,
      ledger.now,
      load,
    );
    this.found.set(jid, job);
    for (const upstream of unasked ? outboxes.configured() : []) {
      if (outboxes.admits("jobs", upstream)) this.route(job, upstream, jid);
      else this.keptLocal++;
    }
    return job;
  }

  /** An upstream that sends a job late is also owed what has already come back for it. */
  private route(job: Job, upstream: number, jid: string): void {
    const { ledger, outboxes } = this;
    if (job.upstreams.includes(upstream)) return;
    job.upstreams.push(upstream);
    ledger.run("INSERT INTO routes VALUES (?, ?, ?, 0)", job.seq, upstream, jid);
    const returns = ledger.rows<{ seq: number; bytes: number }>(
      "SELECT seq, iif(typeof(body) = 'text', size, length(body)) AS bytes FROM returns WHERE job = ? AND body IS NOT NULL ORDER BY seq",
      job.seq,
    );
    for (const { seq, bytes } of returns) outboxes.addReturn(upstream, job, seq, bytes);
  }

  /** The upstream may have a route already, if a return came before the job did. */
  private routeAsked(job: Job, upstream: number, jid: string): void {
    const { ledger, outboxes } = this;
    this.route(job, upstream, jid);
    const sql = "UPDATE routes SET asked = 1, jid = ? WHERE job = ? AND upstream = ? AND NOT asked";
    if (ledger.run(sql, jid, job.seq, upstream) === 0) return;
    job.askers.push(upstream);
    const forecasts = ledger.rows<{ body: Buffer }>("SELECT body FROM forecasts WHERE job = ? ORDER BY seq", job.seq);
    for (const { body } of forecasts) outboxes.addMessage(upstream, "control", job.seq, body);
  }

  /** Only an upstream that sent the job has a caller waiting on it. */
  private insertForecast(job: Job, body: Buffer): boolean {
    const { ledger } = this;
    const place = [ledger.nextSeq(), job.seq, Bun.hash(body).toString(36)];
    if (ledger.run("INSERT OR IGNORE INTO forecasts VALUES (?, ?, ?, ?)", ...place, body) === 0) return false;
    for (const upstream of job.askers) this.outboxes.addMessage(upstream, "control", job.seq, body);
    return true;
  }
}
