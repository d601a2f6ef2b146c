/** Follows every stored job and return by a cursor on disk, as the events that the bus has for them. */
import type { Context } from "../flow/context.ts";
import type { Pump } from "../flow/pump.ts";
import { decodeForecast } from "../link/forecast.ts";
import { removeOtherRecords } from "../store/all-records.ts";
import type { LogEntry, PageLimits, Store } from "../store/store.ts";
import { formatStamp, jobTag, type SaltEvent } from "../wire/events.ts";
import { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import { isProbe } from "./inquiry/probes.ts";
import { newEvent } from "./new-event.ts";
import { everyoneIn } from "./publisher.ts";

const VERSION = 1;
const PAGE = { items: 200, bytes: 1024 * 1024 };

export interface JobEvent extends SaltEvent {
  seq: number;
  jid: string;
  /** Null for `salt/job/JID/new`. */
  minion: string | null;
  /** For a job, its load as it was published, with `ret` and the like. */
  load: Buffer | undefined;
}

export interface Following {
  /** Names the cursor within its group. A new one begins at the end of the log. */
  name: string;
  /** Globs. Other entries are passed over without being read. */
  tags: string[];
  page?: PageLimits;
  /**
   * The cursor moves once this resolves. If it throws, or the daemon dies first, it gets the same events again. It may
   * say that it took only those `before` a seq: the rest come again with the next entry or `wake`, and any after them.
   */
  take(events: JobEvent[], more: boolean): Promise<void> | Promise<{ before: number } | undefined>;
}

export class JobFollower {
  private readonly pump: Pump;
  private readonly cleanups: (() => void)[] = [];

  private constructor(
    private readonly context: Context,
    private readonly store: Store,
    private readonly group: string,
    private readonly following: Following,
    private cursor: number,
  ) {
    const { life } = context;
    this.pump = life.passingPump(`following jobs for the ${group}`, () => this.step());
    this.cleanups.push(store.spare(() => this.cursor));
    life.whenStopped(() => this.stop());
    life.drainUntil(() => this.pump.idle);
  }

  /** Call before the ports open, and also with no followers. */
  static async openAll(context: Context, store: Store, group: string, all: Following[]): Promise<JobFollower[]> {
    await JobFollower.forgetOthers(
      store,
      group,
      all.map(({ name }) => name),
    );
    return Array.fromAsync(all, (following) => JobFollower.open(context, store, group, following));
  }

  static async open(context: Context, store: Store, group: string, following: Following): Promise<JobFollower> {
    const [saved] = (await store.records(kindFor(group), [following.name], PAGE)).records;
    const cursor = saved ? cursorIn(saved[1], group) : await store.logEnd();
    const follower = new JobFollower(context, store, group, following, cursor);
    if (!saved) await follower.save();
    return follower;
  }

  /** A follower that the config had dropped must not come back to old returns. */
  static forgetOthers(store: Store, group: string, kept: string[]): Promise<void> {
    return removeOtherRecords(store, kindFor(group), kept);
  }

  start(): void {
    this.cleanups.push(this.store.watch("log", () => this.pump.wake()));
    this.pump.wake();
  }

  wake(): void {
    this.pump.wake();
  }

  stop(): void {
    this.pump.stop();
    for (const cleanUp of this.cleanups.splice(0)) cleanUp();
  }

  /** What `pick` finds in the first page after `seq` in which it finds anything. The cursor stays. */
  async peek<Found>(seq: number, pick: (events: JobEvent[]) => Found[]): Promise<Found[]> {
    for (let after = seq; !this.context.life.stopping; ) {
      const { events, cursor, more } = await this.read(after);
      const found = pick(events);
      if (found.length > 0 || !more) return found;
      after = cursor;
    }
    return [];
  }

  private async read(after: number) {
    const { tags, page = PAGE } = this.following;
    const { entries, ...rest } = await this.store.logAfter(after, tags, page);
    const stamp = formatStamp(this.context.io.clock.now());
    return { ...rest, events: entries.filter(({ jid }) => !isProbe(jid)).map((entry) => eventOf(entry, stamp)) };
  }

  private async step(): Promise<boolean> {
    const { life, warnings } = this.context;
    const { name } = this.following;
    if (life.stopping) return false;
    const { events, lost, cursor, more } = await this.read(this.cursor);
    if (life.stopping) return false;
    const taken = events.length > 0 ? await this.following.take(events, more) : undefined;
    const reached = taken ? taken.before - 1 : cursor;
    if (taken && reached <= this.cursor) return false;
    if (lost > 0) warnings.add(`pruned jobs and returns that the ${this.group} had not seen`, { name }, lost);
    this.cursor = reached;
    if (events.length + lost > 0) await this.save();
    return more && !taken;
  }

  private save(): Promise<void> {
    const record = pack({ version: VERSION, seq: this.cursor });
    return this.store.putRecords(kindFor(this.group), [[this.following.name, record]]);
  }
}

const kindFor = (group: string): string => `cursors of ${group}`;

function cursorIn(record: Buffer, group: string): number {
  const fields = new Fields(record, "a cursor");
  if (fields.number("version") !== VERSION) throw new Error(`the store's ${kindFor(group)} are from a newer Brine`);
  return fields.number("seq") ?? 0;
}

function eventOf({ seq, jid, minion, body, forecast }: LogEntry, _stamp: string): JobEvent {
  const named = { seq, jid, minion, tag: jobTag(jid, minion) };
  const fields = new Fields(body, "a job or a return");
  if (minion !== null) {
    return { ...named, load: undefined, data: fields.rewrite([], { cmd: "_return", id: minion, jid, _stamp }) };
  }
  const minions = forecast ? everyoneIn(decodeForecast(forecast), []) : [];
  const listed =
    fields.text("tgt_type") === "list" ? [fields.text("tgt")?.split(",") ?? fields.value("tgt")].flat() : [];
  const missing = [...new Set(listed.map(String)).difference(new Set(minions))];
  const data = newEvent({ jid, load: fields, minions, missing }, Number.POSITIVE_INFINITY);
  return { ...named, load: body, data: new Fields(data, "a job").rewrite([], { _stamp }) };
}
