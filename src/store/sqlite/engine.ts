import type { Database } from "bun:sqlite";
import type { EventOutcome, NewEvent, StoreOptions } from "../store.ts";
import type { EngineReads, EngineWrites } from "./calls.ts";
import { logAfter, logEnd } from "./job-log.ts";
import {
  follow,
  forecastsOf,
  jobLoad,
  jobNamed,
  jobsBefore,
  owes,
  publishesAfter,
  returnsOf,
  unreturned,
} from "./job-reads.ts";
import { JobWrites } from "./job-writes.ts";
import { Ledger } from "./ledger.ts";
import { Outboxes } from "./outboxes.ts";
import { Parts } from "./parts.ts";
import { Pruner } from "./pruner.ts";
import { recordCalls } from "./records.ts";
import { prepareDatabase } from "./schema.ts";

/** The store's calls on an open database. They block, so in a daemon this lives on a thread of its own. */
export class Engine {
  readonly id: string;
  readonly ledger: Ledger;
  readonly writes: EngineWrites;
  readonly reads: EngineReads;
  private readonly outboxes: Outboxes;
  private readonly jobs: JobWrites;

  constructor(database: Database, options: StoreOptions, now: number) {
    prepareDatabase(database, options.keepDelivered);
    const ledger = new Ledger(database, now);
    ledger.now = now;
    const outboxes = new Outboxes(ledger, options);
    const parts = new Parts(ledger);
    const jobs = new JobWrites(ledger, outboxes, parts);
    const pruner = new Pruner(ledger, outboxes, parts, options);
    const { putRecords, removeRecords, records, recordsAfter } = recordCalls(ledger);
    this.ledger = ledger;
    this.outboxes = outboxes;
    this.jobs = jobs;

    this.writes = {
      addPublish: (publish) => jobs.addPublish(publish),
      addReturns: (returns) => jobs.addReturns(returns),
      addPart: (handle, at, bytes) => parts.add(handle, at, bytes),
      addForecasts: (forecasts) => jobs.addForecasts(forecasts),
      addEvents: (events) => events.map((event) => this.addEvent(event)),
      settle: (upstream, lane, through, refused) => outboxes.settle(upstream, lane, through, refused),
      retrySetAside: (upstream) => outboxes.retrySetAside(upstream),
      bindUpstream(upstream, storeId) {
        jobs.forget();
        return outboxes.bind(upstream, storeId);
      },
      advance: (cursor, seq) => ledger.advance(cursor, seq),
      setValue(name, value) {
        ledger.run("INSERT OR REPLACE INTO named_values VALUES (?, ?)", name, value);
      },
      putRecords,
      removeRecords,
      prune(inUse, sparedAfter) {
        jobs.forget();
        return pruner.step(inUse, sparedAfter);
      },
    };
    this.reads = {
      cursor: (name) => ledger.cursor(name),
      value: (name) => ledger.row<{ value: string }>("SELECT value FROM named_values WHERE name = ?", name)?.value,
      lastPublish: () => ledger.row<{ seq: number | null }>("SELECT max(seq) AS seq FROM publishes")?.seq ?? 0,
      publishesAfter: (seq, aliveAt, limits, planned) => publishesAfter(ledger, seq, aliveAt, limits, planned),
      readOutbox: (upstream, lane, after, limits) => outboxes.read(upstream, lane, after, limits),
      job: (jid) => jobNamed(ledger, jid),
      jobLoad: (jid, target) => jobLoad(ledger, jid, target),
      owes: (jid) => owes(ledger, jid),
      follow: (jid, cursor, limits) => follow(ledger, jid, cursor, limits),
      logAfter: (cursor, tags, limits) => logAfter(ledger, cursor, tags, limits),
      logEnd: () => logEnd(ledger),
      returnsOf: (jid, after, limits) => (options.keepDelivered ? returnsOf(ledger, jid, after, limits) : []),
      part: (handle, at) => parts.read(handle, at),
      forecastsOf: (jid) => forecastsOf(ledger, jid),
      unreturned: (jid, minions) => unreturned(ledger, jid, minions),
      jobsBefore: (seq, limits) => jobsBefore(ledger, seq, limits),
      records,
      recordsAfter,
      usage: () => ({ bytes: ledger.measure(), bytesMax: options.bytesMax, outboxes: outboxes.usage() }),
    };

    this.id = this.reads.value("id") ?? options.newId;
    ledger.transaction(() => {
      ledger.run("INSERT OR IGNORE INTO named_values VALUES ('id', ?)", this.id);
      outboxes.load();
      pruner.followClockBack();
    });
  }

  /** Runs writes in one transaction. Also counts the jobs that were kept from an upstream for lack of room. */
  commit<Result>(work: () => Result, durable: boolean): { result: Result; keptLocal: number } {
    const before = this.outboxes.copyOfState();
    this.jobs.forget();
    this.jobs.keptLocal = 0;
    try {
      return { result: this.ledger.transaction(work, durable), keptLocal: this.jobs.keptLocal };
    } catch (error) {
      this.outboxes.state = before;
      // Only a full disk is sure to have left the tables as they were.
      if ((error as { code?: string }).code !== "SQLITE_FULL") this.outboxes.recount();
      throw error;
    }
  }

  private addEvent(event: NewEvent): EventOutcome {
    const { ledger, outboxes } = this;
    if (ledger.seen(event)) return "duplicate";
    ledger.pass(event);
    if (!event.body) return "stored";
    const wanted = event.upstream === undefined ? outboxes.configured() : [outboxes.idOf(event.upstream)];
    const admitted = wanted.filter((upstream) => outboxes.admits("events", upstream));
    for (const upstream of admitted) outboxes.addMessage(upstream, "events", null, event.body);
    return admitted.length < wanted.length ? "shed" : "stored";
  }
}
