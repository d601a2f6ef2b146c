/** What each upstream is owed, and how full that makes it. */
import { LARGE_BYTES } from "../../wire/parts.ts";
import { LANES, type Lane, type OutboxItem, type PageLimits, type StoreOptions, type Usage } from "../store.ts";
import { type Ledger, pageEnd } from "./ledger.ts";
import type { StoredBody } from "./parts.ts";

/** As stored. */
export const LANE_NUMBERS = { control: 0, returns: 1, backlog: 2, events: 3, aside: 4 } as const;
type Queue = keyof typeof LANE_NUMBERS;
const QUEUES: readonly Queue[] = [...LANES, "aside"];

/** Pressure reaches minions last. Each kind is admitted until an outbox, or the whole store, is this full. */
const ADMITTED_BELOW = {
  events: { outbox: 0.5, store: 0.85 },
  jobs: { outbox: 0.8, store: 0.9 },
  returns: { outbox: 1, store: 1 },
} as const;

const ROW_BYTES = 100;
const STANDSTILL_MS = 1000;
/** A large return can itself stall the link for a second or two, and the wait behind it is long. */
const STANDSTILL_BEHIND_LARGE_MS = 5000;
/** The rest goes by `backlog`, so that a small job's returns wait behind neither a large job nor a large return. */
const PROMPT_BYTES_PER_JOB = 128 * 1024;
const TALLIED_JOBS_MAX = 1000;
const RETRY_ITEMS_MAX = 1000;

interface Totals {
  bytes: number;
  items: Record<Queue, number>;
  /** When the `returns` lane last began to fill or was settled. */
  movedAt: number;
  /** Where the log was when the `backlog` lane last began to fill. */
  backlogFrom: number;
  /** Whether the `returns` lane has stood still since then. */
  stoodStill: boolean;
  /** Whether a large return has gone into `backlog` since then. */
  tookLarge: boolean;
}

const noTotals = (): Totals => ({
  bytes: 0,
  items: { control: 0, returns: 0, backlog: 0, events: 0, aside: 0 },
  movedAt: 0,
  backlogFrom: 0,
  stoodStill: false,
  tookLarge: false,
});

/** Worked out from the tables, and kept in memory because every return consults it. */
export interface OutboxState {
  ids: Map<string, number>;
  totals: Map<number, Totals>;
}

export class Outboxes {
  state: OutboxState = { ids: new Map(), totals: new Map() };
  /** By upstream and job. It only picks a lane, so it need not be undone with a commit that fails. */
  private readonly tallies = new Map<number, Map<number, number>>();

  constructor(
    private readonly ledger: Ledger,
    private readonly options: StoreOptions,
  ) {}

  /** For a transaction that may fail. */
  copyOfState(): OutboxState {
    const totals = [...this.state.totals].map(([id, each]) => [id, { ...each, items: { ...each.items } }] as const);
    return { ids: this.state.ids, totals: new Map(totals) };
  }

  load(): void {
    const { ledger } = this;
    for (const name of this.options.upstreams) {
      if (ledger.row("SELECT 1 FROM upstreams WHERE name = ?", name)) continue;
      ledger.run("INSERT INTO upstreams (name, id) VALUES (?, ?)", name, ledger.nextSeq());
    }
    this.recount();
  }

  /** Reads every item's size. If that fails, the state stays as it was. */
  recount(): void {
    const sums = this.ledger.rows<{ upstream: number; lane: number; items: number; bytes: number }>(
      "SELECT upstream, lane, count(*) AS items, sum(bytes) AS bytes FROM outbox GROUP BY upstream, lane",
    );
    this.loadNames();
    this.state.totals.clear();
    for (const { upstream, lane, items, bytes } of sums) this.count(upstream, QUEUES[lane] as Queue, items, bytes);
  }

  idOf(name: string): number {
    const id = this.state.ids.get(name);
    if (id === undefined) throw new Error(`"${name}" is not an upstream`);
    return id;
  }

  configured(): number[] {
    return [...new Set(this.options.upstreams.map((name) => this.idOf(name)))];
  }

  /** Without an upstream, this asks about the store alone. What is `written` already does not count against itself. */
  admits(kind: keyof typeof ADMITTED_BELOW, upstream?: number, written = 0): boolean {
    const below = ADMITTED_BELOW[kind];
    if (this.ledger.bytes - written >= below.store * this.options.bytesMax) return false;
    return upstream === undefined || this.totalsOf(upstream).bytes < below.outbox * this.options.outboxBytesMax;
  }

  /** Returns for several upstreams share the lanes below, so none is held back while any outbox has room. */
  admitsReturn(owedTo: number[], written: number): boolean {
    const hasRoom = (upstream: number): boolean => this.admits("returns", upstream, written);
    return this.admits("returns", undefined, written) && (owedTo.every(hasRoom) || this.configured().some(hasRoom));
  }

  addReturn(
    upstream: number,
    { seq: job, askers }: { seq: number; askers: number[] },
    ret: number,
    bytes: number,
  ): void {
    const totals = this.totalsOf(upstream);
    if (totals.items.returns === 0) totals.movedAt = this.ledger.now;
    const large = bytes > LARGE_BYTES;
    const behindLarge = large || (totals.items.backlog > 0 && totals.tookLarge);
    const moving = this.ledger.now - totals.movedAt < (behindLarge ? STANDSTILL_BEHIND_LARGE_MS : STANDSTILL_MS);
    // A job that was sent after the backlog began has a caller waiting, however slow the link is.
    const overtakes = totals.items.backlog > 0 && job > totals.backlogFrom && askers.includes(upstream);
    const bulky = this.tally(upstream, job, bytes) > PROMPT_BYTES_PER_JOB;
    // The backlog of an outage may take far longer than any job's bulk.
    const prompt = bulky ? overtakes && totals.stoodStill && !large : moving || overtakes;
    this.insert(upstream, prompt ? "returns" : "backlog", bytes, job, ret, null);
    if (!prompt && !moving) totals.stoodStill = true;
    if (large) totals.tookLarge = true;
  }

  addMessage(upstream: number, lane: "control" | "events", job: number | null, body: Uint8Array): void {
    this.ledger.bytes += body.length;
    this.insert(upstream, lane, body.length, job, null, body);
  }

  read(name: string, lane: Lane, after: number, limits: PageLimits): OutboxItem<StoredBody>[] {
    const { ledger } = this;
    const upstream = this.idOf(name);
    if (this.totalsOf(upstream).items[lane] === 0) return [];
    const where = [upstream, LANE_NUMBERS[lane], after];
    const end = this.endOfPage(upstream, lane, after, limits);
    const rows = ledger.rows<{ seq: number; job: number | null; minion: string; body: StoredBody; refusals: number }>(
      `SELECT o.seq, o.job, r.minion, coalesce(o.body, r.body) AS body, o.refusals
       FROM outbox o LEFT JOIN returns r ON r.seq = o.ret
       WHERE o.upstream = ? AND o.lane = ? AND o.seq > ? AND o.seq <= ? ORDER BY o.seq`,
      ...where,
      end.seq,
    );

    const jids = new Map<number | null, string | null>([[null, null]]);
    const page: OutboxItem<StoredBody>[] = [];
    let loadBytes = 0;
    for (const { seq, job, minion, body, refusals } of rows) {
      const route = jids.has(job) ? undefined : this.route(job, upstream);
      if (route) jids.set(job, route.jid);
      page.push({ seq, jid: jids.get(job) ?? null, minion, body, load: route?.load ?? null, refusals });
      loadBytes += route?.load?.length ?? 0;
      if (loadBytes >= limits.bytes) break;
    }
    if (end.beforeLarge) (page.at(-1) as OutboxItem<StoredBody>).more = true;
    return page;
  }

  settle(name: string, lane: Lane, through: number, refused: number[]): void {
    const upstream = this.idOf(name);
    const where = [upstream, LANE_NUMBERS[lane], through];
    const condition = "upstream = ? AND lane = ? AND seq <= ?";
    const settled = this.sum(condition, ...where);
    this.count(upstream, lane, -settled.items, -settled.bytes);
    for (const seq of refused) {
      const moved = this.ledger.run(
        `UPDATE outbox SET lane = ${LANE_NUMBERS.aside}, refusals = refusals + 1
         WHERE ${condition} AND seq = ? AND ret IS NOT NULL`,
        ...where,
        seq,
      );
      this.count(upstream, "aside", moved, 0);
    }
    this.ledger.run(`DELETE FROM outbox WHERE ${condition}`, ...where);
    if (lane === "returns") this.totalsOf(upstream).movedAt = this.ledger.now;
  }

  retrySetAside(name: string): void {
    const upstream = this.idOf(name);
    this.requeue({ upstream, queue: "aside" }, { upstream, queue: "backlog" }, RETRY_ITEMS_MAX);
  }

  /** For a job that is being pruned. Returns how many there were. */
  abandonSetAside(job: number): number {
    const rows = this.ledger.rows<{ upstream: number }>("DELETE FROM outbox WHERE job = ? RETURNING upstream", job);
    for (const { upstream } of rows) this.count(upstream, "aside", -1, 0);
    return rows.length;
  }

  bind(name: string, store: string): number {
    const { ledger } = this;
    const from = this.idOf(name);
    const known = ledger.row<{ id: number }>("SELECT id FROM upstreams WHERE store = ?", store)?.id;
    const shared = this.options.upstreams.some((other) => other !== name && this.idOf(other) === from);
    const to = known ?? (shared ? ledger.nextSeq() : from);
    const former = ledger.row<{ store: string | null }>("SELECT store FROM upstreams WHERE name = ?", name)?.store;
    // A master that has a new store is reached by its names one after another, and the last brings what is owed.
    const followsFellow = ledger.row("SELECT 1 FROM upstreams WHERE id = ? AND parted = ?", to, from) !== undefined;
    if (to !== from && (shared || (former && !followsFellow))) {
      // The name leads to another master. What is owed stays with the former one, until a name leads there again.
      const keeper = "INSERT OR REPLACE INTO upstreams (name, id, store) VALUES (?, ?, ?)";
      if (former && !shared) ledger.run(keeper, `store ${former}`, from, former);
      const parted = known === undefined ? from : null;
      ledger.run("UPDATE upstreams SET id = ?, store = ?, parted = ? WHERE name = ?", to, store, parted, name);
      this.loadNames();
      return to;
    }
    if (to !== from) {
      for (const queue of QUEUES) this.requeue({ upstream: from, queue }, { upstream: to, queue }, -1);
      ledger.run("UPDATE OR REPLACE routes SET upstream = ? WHERE upstream = ?", to, from);
    }
    ledger.run("UPDATE upstreams SET id = ?, store = ? WHERE id = ?", to, store, from);
    this.loadNames();
    return to;
  }

  usage(): Usage["outboxes"] {
    const configured = this.configured();
    return [...Map.groupBy(this.state.ids, ([, id]) => id)].map(([id, entries]) => ({
      names: entries.map(([name]) => name),
      configured: configured.includes(id),
      bytes: this.totalsOf(id).bytes,
      bytesMax: this.options.outboxBytesMax,
      items: this.totalsOf(id).items,
      lagMs: Math.max(...LANES.map((lane) => this.ageOfFirst(id, lane))),
    }));
  }

  /** Gives the bytes of the job's returns since the upstream was last owed none. */
  private tally(upstream: number, job: number, bytes: number): number {
    const { items } = this.totalsOf(upstream);
    const byJob = this.tallies.getOrInsertComputed(upstream, () => new Map());
    if (items.returns + items.backlog === 0 || byJob.size > TALLIED_JOBS_MAX) byJob.clear();
    const sum = (byJob.get(job) ?? 0) + bytes;
    byJob.set(job, sum);
    return sum;
  }

  /** An outbox that keeps up fits one page, and then no size need be read. */
  private endOfPage(
    upstream: number,
    lane: Lane,
    after: number,
    limits: PageLimits,
  ): { seq: number; beforeLarge?: true } {
    const { bytes, items } = this.totalsOf(upstream);
    if (bytes <= limits.bytes && items[lane] <= limits.items) return { seq: this.ledger.lastSeq };
    const sql = "SELECT seq, bytes FROM outbox WHERE upstream = ? AND lane = ? AND seq > ? ORDER BY seq LIMIT ?";
    const sizes = this.ledger.sizes<{ seq: number; bytes: number }>(sql, limits, upstream, LANE_NUMBERS[lane], after);
    const last = pageEnd(sizes, limits);
    // A page arrives whole, so what shared one with a large item would wait for it.
    const previous = last && last.bytes > LARGE_BYTES ? sizes[sizes.indexOf(last) - 1] : undefined;
    return previous ? { seq: previous.seq, beforeLarge: true } : { seq: last?.seq ?? after };
  }

  /** An item from format 1 has no age. */
  private ageOfFirst(upstream: number, lane: Lane): number {
    const { ledger } = this;
    const sql = "SELECT added FROM outbox WHERE upstream = ? AND lane = ? ORDER BY seq LIMIT 1";
    const added = ledger.row<{ added: number | null }>(sql, upstream, LANE_NUMBERS[lane])?.added;
    return Math.max(0, ledger.now - (added ?? ledger.now));
  }

  /** Items get new numbers, because the upstream's cursor may already be past their old ones. */
  private requeue(from: { upstream: number; queue: Queue }, to: typeof from, itemsMax: number): void {
    const rows = this.ledger.rows<{ seq: number; bytes: number }>(
      "SELECT seq, bytes FROM outbox WHERE upstream = ? AND lane = ? ORDER BY seq LIMIT ?",
      from.upstream,
      LANE_NUMBERS[from.queue],
      itemsMax,
    );
    for (const { seq, bytes } of rows) {
      const place = [this.ledger.nextSeq(), to.upstream, LANE_NUMBERS[to.queue]];
      this.ledger.run("UPDATE outbox SET seq = ?, upstream = ?, lane = ? WHERE seq = ?", ...place, seq);
      this.count(from.upstream, from.queue, -1, -bytes);
      this.count(to.upstream, to.queue, 1, bytes);
    }
  }

  private insert(
    upstream: number,
    lane: Lane,
    size: number,
    job: number | null,
    ret: number | null,
    body: Uint8Array | null,
  ): void {
    const bytes = size + ROW_BYTES;
    const place = [this.ledger.nextSeq(), upstream, LANE_NUMBERS[lane]];
    this.ledger.run(
      "INSERT INTO outbox VALUES (?, ?, ?, ?, 0, ?, ?, ?, ?)",
      ...place,
      bytes,
      job,
      ret,
      body,
      this.ledger.now,
    );
    this.count(upstream, lane, 1, bytes);
  }

  private route(job: number | null, upstream: number): { jid: string; load: Buffer | null } | undefined {
    return this.ledger.row(
      `SELECT routes.jid, iif(asked, NULL, load) AS load FROM routes JOIN jobs ON jobs.seq = job
       WHERE job = ? AND upstream = ?`,
      job,
      upstream,
    );
  }

  private sum(condition: string, ...values: number[]): { items: number; bytes: number } {
    const sql = `SELECT count(*) AS items, total(bytes) AS bytes FROM outbox WHERE ${condition}`;
    return this.ledger.row(sql, ...values) ?? { items: 0, bytes: 0 };
  }

  /** What is set aside does not count towards the limit, so that it blocks nothing. */
  private count(upstream: number, queue: Queue, items: number, bytes: number): void {
    const totals = this.totalsOf(upstream);
    if (queue === "backlog" && totals.items.backlog === 0) {
      totals.backlogFrom = this.ledger.lastSeq;
      totals.stoodStill = false;
      totals.tookLarge = false;
    }
    totals.items[queue] += items;
    if (queue !== "aside") totals.bytes += bytes;
  }

  private totalsOf(upstream: number): Totals {
    return this.state.totals.getOrInsertComputed(upstream, noTotals);
  }

  private loadNames(): void {
    const rows = this.ledger.rows<{ name: string; id: number }>("SELECT name, id FROM upstreams");
    this.state.ids = new Map(rows.map(({ name, id }) => [name, id]));
  }
}
