/**
 * What a daemon keeps on disk. The store is a log: every job, return and outbox item has a `seq` that rises in commit
 * order, and readers follow it by cursor. A write resolves once it is on disk. One that failed may still have
 * committed, so every write is safe to repeat. Times are milliseconds on the steady clock.
 */

/**
 * An upstream's outbox has these queues. Returns wait in `backlog` while `returns` is not moving, so that after an
 * outage the answers to new jobs do not queue behind the old ones. The bulk of a large job goes there too.
 */
export const LANES = ["control", "returns", "backlog", "events"] as const;
export type Lane = (typeof LANES)[number];

export interface StoreOptions {
  path: string;
  /** Given to the store if it is new. */
  newId: string;
  /** The masters above, by their names in the config. */
  upstreams: string[];
  bytesMax: number;
  outboxBytesMax: number;
  /** Zero keeps jobs until the store is full. */
  keepMs: number;
  /** False keeps only what is still owed, and the names that stop duplicates. */
  keepDelivered: boolean;
}

/** A Brine peer numbers what it sends. `cursor` names the numbering, and what it has passed is skipped. */
export interface Numbered {
  position?: { cursor: string; seq: number } | undefined;
}

export interface NewPublish extends Numbered {
  jid: string;
  /** Equal for the same job by whichever way it comes. */
  identity: string;
  /** The jid to use here if another job already has `jid`. */
  alias: string;
  /** Equal for the same targets. */
  target: string;
  load: Buffer;
  deadline: number;
  /** Absent for a job that begins here. */
  upstream?: string;
  /** No upstream hears of it. */
  local?: boolean;
  forecast?: Buffer;
  /** Whom it is for. */
  plan?: Buffer;
}

export type PublishOutcome = { outcome: "new" | "repeat"; jid: string } | { outcome: "full" };

export interface NewReturn<Body = Buffer> extends Numbered {
  jid: string;
  minion: string;
  /** A packed map, without `id` and `jid`. It may be compact, and only `readOutbox` gives it back so. */
  body: Body;
  /** The job's record, for a job that began below. */
  load?: Buffer | undefined;
  /** For a return that came without a jid. A recent job with this identity means that this is a retry. */
  identity?: string | undefined;
}

/** After "full", nothing later in the same call is stored. */
export type ReturnOutcome = "stored" | "duplicate" | "full";

export interface NewForecast extends Numbered {
  jid: string;
  body: Buffer;
}

export interface NewEvent extends Numbered {
  /** Absent for an event that goes no further, and only moves its cursor. */
  body?: Buffer | undefined;
  /** Absent for every upstream. */
  upstream?: string;
}

/** "shed" means that at least one upstream's outbox had no room. */
export type EventOutcome = "stored" | "duplicate" | "shed";

export interface Publish {
  seq: number;
  jid: string;
  load: Buffer;
  deadline: number;
  plan: Buffer | null;
}

export interface StoredJob {
  seq: number;
  jid: string;
  /** Null once its payloads were dropped, or if it is known only from its returns. */
  load: Buffer | null;
  /** Whether a master above sent it, and whether it has a return. */
  asked: 0 | 1;
  answered: 0 | 1;
}

/** What is kept beside jobs, such as a minion's grains. A value is a packed map, and stays until it is removed. */
export type StoredRecord = [name: string, value: Buffer];

export interface OutboxItem<Body = Buffer> {
  seq: number;
  /** As the upstream knows the job. Null for an event. */
  jid: string | null;
  minion: string | null;
  /** As it was stored, so a return may be compact. */
  body: Body;
  /** On the first item in a page of a job that the upstream did not send. */
  load: Buffer | null;
  refusals: number;
  /** On the last of a page that was ended early, before a large item. */
  more?: true;
}

export interface StoredReturn<Body = Buffer> {
  minion: string;
  body: Body;
}

export interface PageLimits {
  items: number;
  /** A page ends with the item that passes this. */
  bytes: number;
}

/** Whether a page of publishes may have ended before the log did. */
export const isFullPage = (page: Publish[], { items, bytes }: PageLimits): boolean =>
  page.length >= items || page.reduce((sum, { load, plan }) => sum + load.length + (plan?.length ?? 0), 0) >= bytes;

/** Whether the page may have ended before its lane did. The store counts a little for each item, so this errs to yes. */
export function mayBeFull(page: OutboxItem[], limits: PageLimits): boolean {
  const bytes = page.reduce((sum, { body, load }) => sum + body.length + (load?.length ?? 0) + 100, 0);
  return page.length >= limits.items || bytes >= limits.bytes / 2 || page.at(-1)?.more === true;
}

export interface Progress<Body = Buffer> {
  returns: StoredReturn<Body>[];
  forecasts: Buffer[];
  cursor: number;
  /** Whether the page ended before the log did. */
  more: boolean;
}

/** A job as it was published, or one of its returns. */
export interface LogEntry<Body = Buffer> {
  seq: number;
  jid: string;
  /** Null for a job. Its body is its load, and it has the forecast that was stored with it. */
  minion: string | null;
  body: Body;
  forecast: Buffer | null;
}

export interface LogPage<Body = Buffer> {
  entries: LogEntry<Body>[];
  /** How many were passed over because their payloads had been pruned. */
  lost: number;
  cursor: number;
  /** Whether the page may have ended before the log did. */
  more: boolean;
}

export interface RecordsRead {
  records: StoredRecord[];
  /** How many of the names were looked up. */
  read: number;
}

export interface PruneReport {
  more: boolean;
  /** Jobs removed before their time because the store is nearly full. */
  early: number;
  /** Returns that aged out while an upstream still refused them. */
  abandoned: number;
}

export interface Usage {
  bytes: number;
  bytesMax: number;
  outboxes: {
    names: string[];
    configured: boolean;
    bytes: number;
    bytesMax: number;
    items: Record<Lane | "aside", number>;
    /** The age of the oldest item that waits its turn. */
    lagMs: number;
  }[];
}

export interface StoreWrites {
  addPublish(publish: NewPublish): PublishOutcome;
  /** A large one takes several commits, and the writes of later calls may pass it. */
  addReturns(returns: NewReturn[]): ReturnOutcome[];
  /** Those for unknown jobs are passed over, as duplicates. */
  addForecasts(forecasts: NewForecast[]): ReturnOutcome[];
  addEvents(events: NewEvent[]): EventOutcome[];
  /** The upstream has everything up to `through`, except the `refused`, which are set aside. A power cut may undo it. */
  settle(upstream: string, lane: Lane, through: number, refused: number[]): void;
  /** Puts some of what was set aside back in the queue. */
  retrySetAside(upstream: string): void;
  /** Joins the outboxes of all names that lead to one Brine store, and returns a number that they share. */
  bindUpstream(upstream: string, storeId: string): number;
  /** Moves a cursor forward, never back. */
  advance(cursor: string, seq: number): void;
  setValue(name: string, value: string): void;
  /** A value of null removes the record. */
  putRecords(kind: string, records: [name: string, value: Buffer | null][]): void;
  removeRecords(kind: string): void;
  /** One small step. */
  prune(): PruneReport;
}

export interface StoreReads<Body = Buffer> {
  cursor(name: string): number | undefined;
  value(name: string): string | undefined;
  lastPublish(): number;
  /** Only those whose deadline is after `aliveAt`. Those numbered in `planned` come without their plans. */
  publishesAfter(seq: number, aliveAt: number, limits: PageLimits, planned?: number[]): Publish[];
  readOutbox(upstream: string, lane: Lane, after: number, limits: PageLimits): OutboxItem<Body>[];
  job(jid: string): StoredJob | undefined;
  /** As it first came, or as it came with the `target` of this digest. */
  jobLoad(jid: string, target?: string): Buffer | undefined;
  /** Whether anything of the job waits its turn in an outbox. */
  owes(jid: string): boolean;
  /** What was stored for a job after `cursor`, in commit order. Undefined for an unknown job. */
  follow(jid: string, cursor: number, limits: PageLimits): Progress<Body> | undefined;
  /** The jobs and returns after `cursor` whose event tags match one of the globs, in commit order. */
  logAfter(cursor: number, tags: string[], limits: PageLimits): LogPage<Body>;
  /** A cursor after which there is nothing yet. */
  logEnd(): number;
  /** In order of minion id. */
  returnsOf(jid: string, afterMinion: string, limits: PageLimits): StoredReturn<Body>[];
  forecastsOf(jid: string): Buffer[];
  /** Those of `minions` that have not returned. */
  unreturned(jid: string, minions: string[]): string[];
  /** The newest first. */
  jobsBefore(seq: number, limits: PageLimits): StoredJob[];
  /** Those of `names` that exist, as far as a page goes, with only the given `fields` of each if there are any. */
  records(kind: string, names: string[], limits: PageLimits, fields?: string[]): RecordsRead;
  /** In order of name. An empty page is the last. */
  recordsAfter(kind: string, name: string, limits: PageLimits): StoredRecord[];
  usage(): Usage;
}

type Promised<Calls> = {
  [Name in keyof Calls]: Calls[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Result>
    : never;
};

export type Topic = "publishes" | "outbox" | "log" | `job ${string}`;

export interface Store extends Promised<StoreWrites>, Promised<StoreReads> {
  readonly id: string;
  /** Calls `wake` when a read may find more than it did. It is only a hint: the tables are the truth. */
  watch(topic: Topic, wake: () => void): () => void;
  /** Until what this gives is called, pruning spares the log after `cursor()`, unless the store is nearly full. */
  spare(cursor: () => number): () => void;
  /** Resolves if the store is found damaged. It then refuses every call, and `close` moves it aside. */
  readonly damaged: Promise<void>;
  close(): Promise<void>;
}

/** The disk is full or failing. The store has already warned of it. */
export class StoreError extends Error {
  override readonly name = "StoreError";
}
